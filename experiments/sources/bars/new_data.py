"""A trained run's task on price files that it has not seen, with its features as fitted."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ....envs import Task
from ....envs.markets import History, Sessions
from ....storage.envelope import Document
from ...data.dataset import Stocks, load_stocks
from ...data.settings import DataConfig, Files, each_path
from ..protocol import About
from .episodes import BarEpisodes, Episodes
from .facts import Facts
from .notes import about_history, data_notes, dates_of
from .past import BarSetup
from .stacking import pooled, stacked

if TYPE_CHECKING:
    import pandas as pd

    from ....preprocessing.calendar import Calendar
    from .new_stocks import Newcomer

# How to read a file belongs to that file. These belong to the run, or to its market.
RUN_SETTINGS = {*DataConfig.FILES, "reading", "window", "timezone", "exchange", "hours", "stamped"}
RUN_SETTINGS |= {"columns", "signals_known", "signals_lag"}
USED = "holds only prices that this run was trained or validated on"


@dataclass(frozen=True)
class NewPrices:
    """One stock of the new files, as a run sees it.

    Attributes:
        symbol: what the files call it.
        table: the bars and features.
        first: the first row that may be scored.
        facts: the run's for this stock, with the length of its bars.
        calendar: that of the table's stamps.
        cleaning: notes on what was found in all the files.
        stale: why the last bar has no implied volatility, if it has none.
    """

    symbol: str
    table: pd.DataFrame
    first: int
    facts: Facts
    calendar: Calendar
    cleaning: list[str]
    stale: str | None


def read_for(episodes: BarEpisodes, setup: BarSetup, files: Files, settings: Document) -> NewPrices:
    """The stock to trade now. Among several, `symbol` in the `[data]` `settings` says which."""
    settings = dict(settings)
    wanted = None
    is_one_file = isinstance(files, Path) and not files.is_dir()
    is_one_name = not isinstance(settings.get("symbol"), list | tuple)
    if is_one_name and (_has_many(setup) or not is_one_file):  # all are read, to show the market
        wanted = settings.pop("symbol", None)
    stocks = _load(setup, files, settings)
    if wanted is not None and len(stocks.datasets) == 1 and not _is_known(setup, stocks.first.symbol):
        stocks = stocks.named(str(wanted))
    symbol = _chosen(stocks, wanted)
    new = _new_prices(episodes, setup, stocks, acting=True)
    if symbol not in new:
        raise ValueError(_too_short(stocks, symbol))
    return new[symbol]


def task_on_files(
    episodes: BarEpisodes, setup: BarSetup, files: Files, settings: Document
) -> tuple[Task, About]:
    """The task on the files' episodes, less any rows that the agent was trained or validated on."""
    stocks = _load(setup, files, settings)
    new = _new_prices(episodes, setup, stocks, acting=False)
    if not new:
        raise ValueError(_too_short(stocks, stocks.first.symbol))
    origin = ", ".join(map(str, each_path(files)))
    if all(each.first == len(each.table) for each in new.values()):
        raise ValueError(f"{origin} {USED}")

    def market_of(symbol: str) -> History | Sessions:
        own = new[symbol]
        if own.first == len(own.table):
            raise ValueError(f"it {USED}")
        return episodes.market(own.table, setup.env, own.facts, slice(own.first, None))

    lead = next(iter(new.values()))
    is_many = len(stocks.datasets) > 1 or _has_many(setup)
    try:
        market: Episodes = pooled(new, market_of) if is_many else market_of(lead.symbol)
    except ValueError as error:
        raise ValueError(lead.stale or f"{origin}: {error}") from None
    task = setup.task
    assumed = {} if setup.past else episodes.assumed(task)
    rows = stacked({symbol: own.table.iloc[own.first :] for symbol, own in new.items()})
    first, *others = each_path(files)
    source = f"{len(others) + 1} files" if others else first.resolve().name
    source += f", {dates_of(rows)}"
    if any(own.first for own in new.values()):
        uses = "in training or for scales" if is_many else "in training"
        source += f" (earlier rows were used {uses})"
    about = about_history(source, rows, lead.facts, market, lead.cleaning)
    return task.replace(market=market, **assumed), about


def _load(setup: BarSetup, files: Files, settings: Document) -> Stocks:
    """The files, read with any `[data]` `settings`, on the run's calendar."""
    paths = each_path(files)
    given = setup.recipe.data
    kept = {}
    if given:
        are_own_files = given.file and given.files("file") == [path.resolve() for path in paths]
        kept = given.model_dump(include=None if are_own_files else RUN_SETTINGS)
    config_type = type(given) if given else DataConfig
    config = config_type(**kept | {"file": tuple(map(str, paths)), "split": (1, 0, 0)} | settings)
    if setup.past is None:
        return load_stocks(config)
    calendar = setup.past.facts.calendar
    return load_stocks(config, calendar, as_stamped=calendar is None)


def _new_prices(
    episodes: BarEpisodes, setup: BarSetup, stocks: Stocks, *, acting: bool
) -> dict[str, NewPrices]:
    """Each of the stocks that has rows enough to be scaled."""
    from ....preprocessing.reading.stocks import each_stock
    from .measuring import tabulate_all
    from .new_stocks import newcomers, plain_calendar
    from .recent import Market

    past = setup.past
    _check_bars(setup, stocks)
    met = newcomers(episodes, setup, stocks, acting=acting)
    if not met:
        return {}
    datasets = {symbol: stocks.datasets[symbol] for symbol in met}
    measured = {symbol: newcomer.stock for symbol, newcomer in met.items()}
    market = None
    if past and past.scales.recent:
        known_as = {symbol: newcomer.known_as for symbol, newcomer in met.items()}
        market = Market(datasets, measured, past.scales.recent.for_stocks(known_as))
    features = past.features if past else None
    tables = tabulate_all(datasets, measured, features, market)
    notes = [*_stock_notes(setup, met), *data_notes(stocks, measured)]
    if features:
        leaks = each_stock(stocks.origins, lambda symbol: features.check_new(stocks.datasets[symbol]))
        notes += dict.fromkeys(note for found in leaks.values() for note in found)
    new = {}
    for symbol, (stock, first, _) in met.items():
        dataset = datasets[symbol]
        calendar = plain_calendar(dataset, stock.facts)
        new[symbol] = NewPrices(symbol, tables[symbol], first, stock.facts, calendar, notes, dataset.stale)
    return new


def _check_bars(setup: BarSetup, stocks: Stocks) -> None:
    """Refuse bars of a length that the run cannot use."""
    own = stocks.first.calendar
    origin = stocks.origins[stocks.first.symbol]
    past = setup.past
    intraday = past.facts.intraday if past else setup.task.clock.days <= 1
    if own.intraday != intraday:
        wanted = "intraday" if intraday else "daily"
        raise ValueError(f"{origin}: this run needs {wanted} bars, and these are {own.spacing}")
    if past is None or past.facts.calendar is None:
        return
    # Slices of a session can be cut from bars of any length, but features are measured in bars.
    spacing = past.facts.calendar.spacing
    if spacing != own.spacing and (past.features or past.scales.recent or not own.intraday):
        raise ValueError(
            f"{origin}: this run was fitted on {spacing} bars, and these are {own.spacing}; "
            "give bars of the run's length, or train on these"
        )


def _stock_notes(setup: BarSetup, met: dict[str, Newcomer]) -> list[str]:
    """Which stocks are new to the run or go by other names, and what stands for the market."""
    if setup.past is None:
        return []
    notes = []
    if unseen := [symbol for symbol, newcomer in met.items() if newcomer.known_as is None]:
        notes.append(f"new to this run, and scaled by their own earlier rows: {', '.join(unseen)}")
    for symbol, (_, _, known_as) in met.items():
        if known_as and (len(met) > 1 or _has_many(setup)) and known_as.upper() != symbol.upper():
            notes.append(f"{symbol} has the prices of {known_as}, and takes its scales")
    recent = setup.past.scales.recent
    if recent and recent.factors and len(met) < len(setup.past.symbols):
        notes.append(
            f"the market's factors are estimated from the {len(met):,} given, and the run had "
            f"{len(setup.past.symbols):,} stocks"
        )
    return notes


def _has_many(setup: BarSetup) -> bool:
    return setup.past is not None and len(setup.past.symbols) > 1


def _is_known(setup: BarSetup, symbol: str) -> bool:
    return setup.past is not None and symbol.upper() in map(str.upper, setup.past.symbols)


def _chosen(stocks: Stocks, wanted: object) -> str:
    from ....preprocessing.reading.cells import listing

    found = [symbol for symbol in stocks.datasets if wanted is None or symbol.upper() == str(wanted).upper()]
    if len(found) != 1:
        problem = "say which stock to trade" if found else f"the data has no {wanted!r}"
        raise ValueError(f"{problem}; give data.symbol as one of {listing(stocks.datasets)}")
    return found[0]


def _too_short(stocks: Stocks, symbol: str) -> str:
    from .measuring import warm_up

    needed = warm_up(stocks.first)
    return (
        f"{stocks.origins[symbol]}: this stock is new to the run, so its scales need {needed} days before "
        "the first that is played; if it is one of the run's, name the file after it"
    )
