"""`act` for a run on option prices: the episode that the last days of a surface or a chain begin."""

import numpy as np
import pandas as pd

from .....envs import Hedging
from .....envs.markets.replayed.listed import FURTHEST_STRIKE, NoContract
from ....data.settings import DataConfig, one_path
from ....kit.acting import Moment, Question
from ....sources.bars.settings import BarRecipe
from ....sources.protocol import Setup, checked_step
from ..currency import check_strikes, has_currency_terms
from .fitting import read, settings_for
from .past import QuotedPast
from .prices import Prices


def quoted_moment(setup: Setup[BarRecipe, QuotedPast], question: Question) -> Moment[Hedging]:
    """The run's book, opened `question.step` steps before the last day of `question.data`."""
    task = setup.task
    past = setup.past
    path = one_path(question.data) if question.data else None
    assert isinstance(task, Hedging)
    assert past
    if path is None:
        raise ValueError(
            "this run marks options at their own prices, so --data must give a surface or a chain"
        )
    if question.step is None:
        raise ValueError(
            f"give --step: how many of the episode's {task.clock.steps} steps have passed by the file's "
            "last day, or 0 if the book is opened then"
        )
    step = checked_step(task, question.step)
    file = read(DataConfig(**settings_for(setup, path, question.settings)), past.env)
    prices = Prices(file.table, past.prices.book)
    days = round(step * task.clock.step_days) + 1
    if days > len(prices.bars):
        raise ValueError(f"--step {step} needs {days} days of prices, and {path} has {len(prices.bars)}")
    so_far = prices.bars.iloc[-days:]
    _check_days(so_far)

    first_price = float(so_far["price"].iloc[0])
    spot = first_price if has_currency_terms(task.config) else past.record.spot
    check_strikes(task.config, spot)
    try:
        market = prices.begun(days, past.state, spot)
    except NoContract:
        raise ValueError(
            f"{path} lists no contract on {so_far.index[0]:%Y-%m-%d} for a leg of this run's book: one needs "
            f"a price, at least its days to expiry, and a strike within {FURTHEST_STRIKE:.0%} of its own"
        ) from None
    tape = market.take(task.clock, np.array([0]))
    notes = [f"prices up to {so_far.index[-1]:%Y-%m-%d}", *file.cleaning]
    return Moment(task.replace(market=market), tape, step, spot / first_price, (), notes)


def _check_days(bars: pd.DataFrame) -> None:
    for day in bars.index[1:][bars["broken"].to_numpy()[1:]]:
        raise ValueError(
            f"the episode spans {day:%Y-%m-%d}, whose move cannot be used (a dividend, an adjusted strike, "
            "a skipped day or a stale price); start the episode there, with a smaller --step"
        )
    for day in bars.index[bars["level"].isna().to_numpy()]:
        raise ValueError(f"{day:%Y-%m-%d} has too few believable prices near the money to give a volatility")
