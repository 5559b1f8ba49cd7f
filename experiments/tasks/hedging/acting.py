"""`act` for a book of options."""

from typing import cast

import numpy as np
from pydantic import Field

from ....envs import Hedging
from ....envs.core.tape import full
from ....envs.instruments import Instrument, VarianceSwap
from ....envs.markets import RoughBergomi
from ....envs.markets.replayed.quoted import QuotedHistory, plain_option
from ...kit.acting import Acting, Decision, Moment, Question
from ...kit.answer import Answer, Trade, figure, trade_in_words
from ...sources.protocol import Setup, Source
from .currency import check_strikes
from .listed_acting import ListedMoment, ListedOptions, explain_listed, listed_moment


class BookOptions(ListedOptions):
    option_position: float = Field(default=0.0, description="the hedge options held now")


class BookActing(Acting[Hedging, BookOptions]):
    options_type = BookOptions

    def moment(self, source: Source, setup: Setup, question: Question[BookOptions]) -> Moment[Hedging]:
        options = question.options
        if options.has_legs:
            self.held(
                cast(Hedging, setup.task), question
            )  # refuses options held, for which there is no hedge
            return listed_moment(setup, question)
        if setup.task.draws:
            raise ValueError("this run hedges any contract; say which with --leg or --positions")
        for name in options.model_fields_set & ListedOptions.model_fields.keys():
            raise ValueError(f"--{name.replace('_', '-')} goes with --leg or --positions")
        _check_nothing_hidden(cast(Hedging, setup.task))
        if setup.past and setup.env.get("marks") == "quoted":
            from .quoted.latest import quoted_moment

            return quoted_moment(setup, question)
        if question.prices is not None and setup.past and setup.env.get("marks", "model") != "model":
            raise ValueError("this run marks options from the market's history, so it needs --data")
        moment = super().moment(source, setup, question)
        check_strikes(moment.task.config, moment.first_price * moment.scale)
        return moment

    def held(self, task: Hedging, question: Question[BookOptions]) -> list[float]:
        options = question.options.option_position
        if task.instruments > 1:
            return [question.position, options]
        if options:
            raise ValueError("--option-position is for a run with a hedge_option")
        return [question.position]

    def explain(self, decision: Decision[Hedging], answer: Answer) -> None:
        moment = decision.moment
        if isinstance(moment, ListedMoment):
            explain_listed(moment, decision, answer)
            return
        if moment.task.instruments > 1:
            answer["option_trade"] = float(decision.after[1] - decision.before[1])
            answer["option_position"] = float(decision.after[1])
        delta = float(full(decision.tape, "delta")[moment.step, 0])
        volatility = float(full(decision.tape, "mark_volatility")[moment.step, 0])
        answer["delta"] = delta
        in_words = _leg_in_words
        level = "volatility"
        if moment.task.marker.quotes:
            in_words = _quoted_leg_in_words
            level = "at-the-money volatility"
            answer["baselines"] = {
                name: Trade(trade=float(after[0] - decision.before[0]), position=float(after[0]))
                for name, after in decision.by_baselines().items()
            }
        legs = "; ".join(in_words(leg, moment) for leg in moment.task.config.legs)
        answer["assumed"] += [
            f"Book: {legs}.",
            f"Spot {figure(moment.price)}, {level} {volatility:.2%}, delta {figure(delta)} shares.",
        ]

    def headline(self, answer: Answer) -> str:
        return "Today" if "legs" in answer else super().headline(answer)

    def other_trades(self, answer: Answer) -> list[str]:
        if "option_trade" not in answer or "option_position" not in answer:
            return []
        return [trade_in_words(answer["option_trade"], answer["option_position"], "options")]


def _check_nothing_hidden(task: Hedging) -> None:
    """Refuse a run whose state is more than prices and two positions tell."""
    swaps = [each for each in task.config.named_instruments if isinstance(each, VarianceSwap)]
    hidden = {
        "clients' past orders": task.client_option is not None,
        "the options of a renewed hedge": task.hedges[-1].renewed,
        "positions in more than two instruments": task.instruments > 2,
        "the variance that a swap has accrued": any(swap.accrues == "volatility" for swap in swaps),
        "rough Bergomi's forward variance": isinstance(task.marker.model, RoughBergomi),
    }
    for what, matters in hidden.items():
        if matters:
            raise ValueError(f"act cannot be told {what}; call the agent's predict on the env's observations")


def _holding_in_words(leg: Instrument) -> str:
    side = "short" if leg.quantity < 0 else "long"
    return f"{side} {figure(abs(leg.quantity))} x {leg.kind}"


def _quoted_leg_in_words(leg: Instrument, moment: Moment[Hedging]) -> str:
    """The contract that stands for a leg, which on a chain has a strike and an expiry of its own."""
    market = moment.task.market
    assert isinstance(market, QuotedHistory)
    contract = market.contract(plain_option(leg), moment.tape)
    strike, years, volatility = (
        float(np.broadcast_to(term, moment.tape["price"].shape)[moment.step, 0])
        for term in (contract.strike, contract.years, contract.volatility)
    )
    return (
        f"{_holding_in_words(leg)}, strike {figure(strike / moment.scale)}, "
        f"{figure(years * market.pricing.days_per_year)} trading days left, volatility {volatility:.2%}"
    )


def _leg_in_words(leg: Instrument, moment: Moment[Hedging]) -> str:
    """Such as `short 10,000 x put, strike 500, 17 days left`, in the currency of the user's prices."""
    terms = leg.model_dump()
    words = [_holding_in_words(leg)]
    unit = 1 / moment.scale if terms.get("strike") else moment.first_price
    if start := terms.get("start_days"):
        words.append(f"struck at {terms['moneyness']:g} times the price on day {start:g}")
    elif terms.get("floating"):
        words.append("floating strike")
    elif strike := terms.get("strike") or terms.get("moneyness"):
        words.append(f"strike {figure(strike * unit)}")
    if barrier := terms.get("barrier"):
        knock = f"{terms['knock_in']}-and-in" if "knock_in" in terms else f"{terms['knock_out']}-and-out"
        words.append(f"{knock} at {figure(barrier * unit)}")
    clock = moment.task.clock
    left = (leg.days or clock.days) - moment.step * clock.step_days
    words.append(f"{figure(left)} trading days left" if left > 0 else "expired")
    return ", ".join(words)
