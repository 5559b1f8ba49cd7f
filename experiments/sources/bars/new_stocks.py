"""Stocks that a trained run is given later: which it knows, their scales, and the rows that it may score."""

from dataclasses import replace
from typing import NamedTuple

from ....envs.markets import observed_columns
from ....preprocessing.calendar import Calendar
from ....preprocessing.clock import times_of
from ....preprocessing.reading.stocks import each_stock
from ...data.dataset import Dataset, Stocks
from .clock import episode_hours
from .episodes import BarEpisodes
from .facts import Facts
from .measuring import Yardstick, sessions_of, warm_up
from .past import BarPast, BarSetup
from .scales import Stock
from .seen import Known, first_unseen, same_volumes


class Newcomer(NamedTuple):
    """One stock of the new files.

    Attributes:
        stock: its scales.
        first: its first row that neither the run nor those scales have learned from.
        known_as: the run's symbol for it, if it takes the scales of one of the run's.
    """

    stock: Stock
    first: int
    known_as: str | None


def newcomers(episodes: BarEpisodes, setup: BarSetup, stocks: Stocks, *, acting: bool) -> dict[str, Newcomer]:
    """Each of the stocks that has rows enough.

    One stock given to a run of one is taken to be that stock, unless the run's terms suit any.

    Args:
        acting: whether only the last session matters, so that all before it may give a new stock's scales.
    """
    past = setup.past
    if past is None:
        return {
            symbol: Newcomer(Stock(_simulated_facts(episodes, setup, dataset)), 0, None)
            for symbol, dataset in stocks.datasets.items()
        }
    if len(past.symbols) == len(stocks.datasets) == 1 and not episodes.suits_any_stock(past.env):
        return {stocks.first.symbol: _own_stock(past, stocks.first)}

    yardstick = _yardstick(episodes, setup, past)
    calendar = stocks.first.calendar.plain
    known = Known({symbol: past.of(symbol)["price"] for symbol in past.symbols}, calendar)
    last_used = calendar.session_dates(times_of(past.table.iloc[: past.rows("validation").stop].tail(1)))[0]

    def meet(symbol: str) -> Newcomer | None:
        dataset = stocks.datasets[symbol]
        unused = int((calendar.session_dates(times_of(dataset.bars)) <= last_used).sum())
        name = known.which(symbol, dataset.bars["price"])
        if name and same_volumes(past.of(name), dataset.bars):
            stock = past.scales.stocks[name]
            facts = stock.facts if len(past.symbols) > 1 else yardstick.facts
            stock = replace(stock, facts=replace(facts, calendar=dataset.calendar))
            ready = int(dataset.bars.index.searchsorted(stock.ready)) if stock.ready else 0
            return Newcomer(stock, max(unused, ready), name)
        first = _first_after_scales(dataset, unused, acting)
        if first is None:
            return None
        stock = yardstick.measure(dataset, slice(0, first))
        if not acting:
            stock = replace(stock, ready=dataset.bars.index[first])
        return Newcomer(stock, max(first, unused) if name else first, None)

    met = each_stock(stocks.origins, meet)
    return {symbol: newcomer for symbol, newcomer in met.items() if newcomer}


def _own_stock(past: BarPast, dataset: Dataset) -> Newcomer:
    trained = past.facts
    facts = replace(trained, calendar=dataset.calendar if trained.calendar else None)
    used = past.table["price"].iloc[: past.rows("validation").stop]
    first = first_unseen(used, dataset.bars["price"], plain_calendar(dataset, facts))
    return Newcomer(replace(past.scales.stocks[past.scales.typical], facts=facts), first, past.scales.typical)


def plain_calendar(dataset: Dataset, facts: Facts) -> Calendar:
    """That of the stamps of a dataset's bars. A run of format 1 kept no calendar, but has its hours."""
    calendar = dataset.calendar.plain
    return calendar if facts.calendar else replace(calendar, hours=facts.hours)


def _yardstick(episodes: BarEpisodes, setup: BarSetup, past: BarPast) -> Yardstick:
    """The run's typical stock, or its only one."""
    facts = past.facts
    if facts.calendar is None:
        raise ValueError(
            "this run is from before qdesk measured stocks' scales; train it again to score many"
        )
    if len(past.symbols) == 1:
        env, pooled = episodes.pooled(setup.recipe.env, past.env, facts, past.how)
        facts = replace(facts, typical=past.scales.typical, real_volumes=pooled.real_volumes)
        if changed := [name for name in env if env[name] != past.env.get(name)]:
            name = changed[0]
            raise ValueError(f"this run's {name}={past.env.get(name)!r} suits one stock, and not many")
    return Yardstick(episodes, setup.env, facts, past.scales.volatility, past.scales.recent)


def _first_after_scales(dataset: Dataset, unused: int, acting: bool) -> int | None:
    """The end of the rows that give a new stock its scales, or None if it has too few.

    It is scored on the dates that the run's own stocks would be, from row `unused`, if it has any of them.
    """
    sessions = sessions_of(dataset)
    needed = warm_up(dataset)
    if len(sessions.rows) <= needed:
        return None
    if acting:
        return int(sessions.rows[-1])
    return max(sessions.after(needed), unused if unused < len(dataset.bars) else 0)


def _simulated_facts(episodes: BarEpisodes, setup: BarSetup, dataset: Dataset) -> Facts:
    """A simulated run plays real returns from its own first price: a session for a day, or else windows."""
    task = setup.task
    if observed := observed_columns(task.market):
        raise ValueError(f"this agent observes {list(observed)}, which a price file cannot give")
    calendar = dataset.calendar
    hours = episode_hours(setup.recipe.history.hours, calendar, dataset.bars.index[-1])
    return Facts(task.clock.days <= 1, hours, task.spot, calendar, in_currency=episodes.in_currency(task))
