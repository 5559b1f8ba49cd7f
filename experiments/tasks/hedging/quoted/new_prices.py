"""`evaluate --data`: a run's task on option prices that it has not seen."""

from pathlib import Path

from .....envs import Task
from .....preprocessing.calendar import Calendar
from .....storage.envelope import Document
from ....data.settings import DataConfig
from ....sources.bars.seen import first_unseen
from ....sources.bars.settings import BarRecipe
from ....sources.protocol import About, Setup
from .fitting import read, settings_for
from .past import QuotedPast, about_days
from .prices import Prices, daily


def task_on_prices(setup: Setup[BarRecipe, QuotedPast], path: Path, settings: Document) -> tuple[Task, About]:
    """The task on the days at `path`, less any that the run trained or validated on."""
    past = setup.past
    assert past
    file = read(DataConfig(**settings_for(setup, path, settings)), past.env)
    prices = Prices(file.table, past.prices.book)

    used = daily(past.table).iloc[: past.days("validation").stop]
    first = first_unseen(used.loc[:, "price"], prices.bars.loc[:, "price"], Calendar.read(used))
    if first == len(prices.bars):
        raise ValueError(f"the run trained or validated on all of {path}; give it later days")
    notes = list(file.cleaning)
    if first:
        notes.append(f"days left out because the run has seen them: {first:,}")
    days = slice(first, len(prices.bars))
    try:
        market = prices.market(days, past.state, past.record.spot)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return setup.task.replace(market=market), about_days(path.name, prices, days, market, notes)
