"""`act` for listed options, on a run whose contract is drawn for each episode."""

import datetime
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from ....envs import Hedging
from ....envs.core.draws import term_column
from ....envs.core.tape import Array, Tape, constant
from ....envs.markets import observed_columns
from ....storage.config import Config
from ...kit.acting import Decision, Moment, Question
from ...kit.answer import Answer, Greeks, ListedLeg, Trade, figure
from ...sources.protocol import Setup
from . import today as market
from .listed import Leg, Mark, Volatility, as_legs, read_positions
from .stand_in import Options, Setting, stand_in
from .today import Today
from .trained import Trained

_MOST_LEGS_IN_WORDS = 12


class ListedOptions(Config):
    leg: Annotated[tuple[Leg, ...], BeforeValidator(as_legs)] = Field(
        default=(),
        description="kind=put,strike=500,expiry=2024-06-14,quantity=-100,multiplier=100 and any "
        "volatility=0.15; repeatable",
    )
    positions: Path | None = Field(default=None, description="a table with a row for each leg")
    dayfirst: bool | None = Field(default=None, description="whether its 01/02/2025 is in February")
    multiplier: float | None = Field(default=None, gt=0, description="for legs that give none")
    volatility: Volatility | None = Field(default=None, description="for legs that give none")
    date: datetime.date | None = Field(default=None, description="that of the last of --prices; else today")
    cost_rate: float | None = Field(default=None, description="share of the value of shares traded")
    relative_risk_aversion: float | None = Field(default=None, description="over the book's notional")
    lot: float = Field(default=1, gt=0, description="the trade is whole lots of so many shares")

    @property
    def has_legs(self) -> bool:
        return bool(self.leg or self.positions)


class Translation(NamedTuple):
    """Between the desk's shares and the task's. The `delta` in each flattens the book or its stand-in."""

    delta: float
    task_delta: float
    shares_per_unit: float

    def to_task(self, shares: float) -> float:
        return self.task_delta + (shares - self.delta) / self.shares_per_unit

    def to_desk(self, units: float) -> float:
        return self.delta + (units - self.task_delta) * self.shares_per_unit


@dataclass(frozen=True, kw_only=True)
class ListedMoment(Moment[Hedging]):
    """The first step of an episode on the stand-in, and the book that it stands for."""

    question: Question[ListedOptions]
    legs: list[Leg]
    book: Options
    setting: Setting
    translation: Translation
    assumed: list[str]


def listed_moment(setup: Setup, question: Question[ListedOptions]) -> ListedMoment:
    """The user's book as an episode that the agent might have trained on, or else a refusal."""
    options = question.options
    trained = Trained(setup)
    task = trained.task
    today = _today(setup, question)
    legs, bases = zip(*_completed_legs(question, today, trained), strict=True)
    book = Options(
        sign=np.array([leg.sign for leg in legs]),
        strike=np.array([leg.strike for leg in legs]),
        days=np.array([leg.days for leg in legs], float),
        volatility=np.array([leg.volatility for leg in legs]),
        shares=np.array([leg.quantity * (leg.multiplier or 0) for leg in legs]),
        basis=np.array(bases),
    )
    if not abs(question.position) <= book.gross:
        raise ValueError(
            f"position={question.position:g} is outside what this agent trained on: up to the "
            f"{figure(book.gross)} shares under the options, long or short"
        )
    setting = Setting(today.spot, today.year, task.config.rate, task.config.dividend)
    delta = -book.greeks(setting)["delta"]

    # Closing the hedge is charged on the side where the shares will lie, between those held and delta.
    single = stand_in(book, setting, sign=-math.copysign(1, delta + question.position))
    stated = trained.stated(
        cost_rate=options.cost_rate, relative_risk_aversion=options.relative_risk_aversion
    )
    tape = _tape(trained, today, single, stated, single.gross / book.gross)
    task_delta = float(task.prepare(tape)["delta"][0, 0])
    translation = Translation(delta, task_delta, single.gross / trained.size)
    return ListedMoment(
        task=task,
        tape=tape,
        step=0,
        scale=task.spot / today.spot,
        unknown=[name for name in observed_columns(task.market) if name not in today.features],
        notes=today.notes,
        held=[float(np.clip(translation.to_task(question.position), *task.limits[0]))],
        question=question,
        legs=list(legs),
        book=book,
        setting=setting,
        translation=translation,
        assumed=_assumptions(today, stated, book.gross),
    )


def _today(setup: Setup, question: Question[ListedOptions]) -> Today:
    if question.step:
        raise ValueError("--step is not for listed options, whose expiry says how long is left")
    if question.data is None:
        return market.from_prices(setup, question.prices or [], question.options.date, question.settings)
    if question.options.date:
        raise ValueError("--date goes with --prices; with --data, today is the file's last row")
    return market.from_file(setup, question.data, question.settings)


def _completed_legs(
    question: Question[ListedOptions], today: Today, trained: Trained
) -> Iterator[tuple[Leg, float]]:
    """Each open leg with its days, multiplier and volatility, checked against the training; and its basis."""
    options = question.options
    legs = list(options.leg)
    if options.positions:
        legs += read_positions(options.positions, shares=question.position, dayfirst=options.dayfirst)
    legs = [leg for leg in legs if leg.quantity]
    if not legs:
        raise ValueError("the book is empty: no leg has a quantity")
    expiries = [leg.expiry for leg in legs if leg.expiry]
    days_to = dict(zip(expiries, today.trading_days(expiries), strict=True))
    for given in legs:
        if given.expiry and days_to[given.expiry] < 1:
            raise ValueError(f"{given} has expired: no trading day is left to its expiry after {today.date}")
        terms = {
            "days": days_to[given.expiry] if given.expiry else given.days,
            "multiplier": _needed(given, "multiplier", given.multiplier or options.multiplier),
            "volatility": given.volatility or options.volatility,
        }
        leg = given.model_copy(update=terms)
        if today.option_prices:
            mark = today.option_prices.mark(leg)
        else:
            mark = Mark(
                _needed(leg, "volatility", leg.volatility or today.volatility or trained.only_volatility)
            )
        leg = leg.model_copy(update={"volatility": mark.volatility})
        trained.check(leg, today.spot)
        yield leg, mark.basis


def _needed(leg: Leg, name: str, value: float | None) -> float:
    if value is None:
        raise ValueError(f"{leg} has no {name}; give it there, or --{name} for every leg")
    return value


def _tape(trained: Trained, today: Today, single: Options, stated: dict[str, float], share: float) -> Tape:
    """The stand-in's episode. It has this `share` of the book's options, and so of its notional."""
    task = trained.task
    own_year = (task.clock.days_per_year / today.year) ** 0.5
    terms = stated | {
        "kind": single.sign.item(),
        "side": np.sign(single.shares).item(),
        "moneyness": (single.strike / single.basis).item() / today.spot,
        "expiry": single.days.item(),
        "volatility": single.volatility.item() * own_year,
        "relative_risk_aversion": stated["relative_risk_aversion"] * share,
    }
    terms = trained.nearest(terms)
    columns = {term_column(name): value for name, value in terms.items()} | today.features
    marks = task.config.marks
    columns["volatility" if marks == "model" else f"{marks}_volatility"] = terms["volatility"]
    price = np.full((task.clock.steps + 1, 1), task.spot)
    return task.probe | {name: constant(value) for name, value in columns.items()} | {"price": price}


def _assumptions(today: Today, stated: dict[str, float], gross: float) -> list[str]:
    spot = f"Spot {figure(today.spot)} on {today.date}"
    if today.volatility:
        spot += f", {today.volatility_source} volatility {today.volatility:.2%}"
    relative = stated["relative_risk_aversion"]
    return [
        f"{spot}; {today.calendar_in_words}.",
        f"Trading costs {figure(1e4 * stated['cost_rate'])} bp; relative risk aversion {figure(relative)}, "
        f"on a notional of {figure(gross * today.spot)}.",
    ]


def explain_listed(moment: ListedMoment, decision: Decision[Hedging], answer: Answer) -> None:
    """Give the trade in the desk's shares and lots, with the book's Greeks and the baselines' trades."""
    position = moment.question.position
    lot = moment.question.options.lot

    def in_lots(target: float) -> Trade:
        trade = round((target - position) / lot) * lot
        return Trade(trade=float(trade), position=position + trade)

    def trade_by(policy: str, after: Array) -> Trade:
        return in_lots(0.0 if policy == "no-hedge" else moment.translation.to_desk(float(after[0])))

    own = trade_by(answer["policy"], decision.after)
    greeks = moment.book.greeks(moment.setting)
    deltas = -moment.book.shares * moment.book.quote(moment.setting).delta
    legs = [_listed(leg, delta) for leg, delta in zip(moment.legs, deltas.tolist(), strict=True)]
    answer["trade"] = own["trade"]
    answer["position"] = own["position"]
    answer["delta"] = moment.translation.delta
    answer["greeks"] = greeks
    answer["legs"] = legs
    answer["baselines"] = {name: trade_by(name, after) for name, after in decision.by_baselines().items()}

    lines = [_leg_in_words(leg) for leg in legs[:_MOST_LEGS_IN_WORDS]]
    if len(legs) > len(lines):
        lines.append(f"  and {len(legs) - len(lines):,} more")
    answer["assumed"] += [
        "Book:",
        *lines,
        _greeks_in_words(greeks),
        *moment.assumed,
    ]


def _greeks_in_words(greeks: Greeks) -> str:
    return (
        f"Greeks: value {figure(greeks['value'])}, delta {figure(greeks['delta'])} shares, "
        f"gamma {figure(greeks['gamma'])}, vega {figure(greeks['vega'])} a point, "
        f"theta {figure(greeks['theta'])} a day."
    )


def _listed(leg: Leg, delta: float) -> ListedLeg:
    return ListedLeg(**leg.model_dump(mode="json"), delta=delta)


def _leg_in_words(leg: ListedLeg) -> str:
    side = "short" if leg["quantity"] < 0 else "long"
    expiry = f"expiry {leg['expiry']}, " if leg["expiry"] else ""
    return (
        f"  {side} {figure(abs(leg['quantity']))} x {figure(leg['multiplier'])} {leg['kind']}, strike "
        f"{figure(leg['strike'])}, {expiry}{leg['days']} trading days left, "
        f"volatility {leg['volatility']:.2%}"
    )
