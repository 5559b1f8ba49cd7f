"""`act` for an order."""

from dataclasses import replace

import numpy as np

from ....envs import Liquidation
from ....envs.core.tape import full
from ....envs.markets.replayed.paths import impact_level
from ...kit.acting import Acting, Decision, Moment, NoOptions, Question
from ...kit.answer import Answer, figure
from ...sources.bars.past import BarSetup
from ...sources.protocol import Source


class OrderActing(Acting[Liquidation, NoOptions]):
    remembered = ("cost", "impact")
    known_ahead = ("expected_volume",)

    def moment(self, source: Source, setup: BarSetup, question: Question[NoOptions]) -> Moment[Liquidation]:
        """Volume to come is taken to be as expected, and impact follows the arrival price."""
        moment = super().moment(source, setup, question)
        tape = dict(moment.tape)
        if "expected_volume" in tape:
            tape["volume"] = tape["expected_volume"]
        if setup.past and setup.past.facts.proportional_impact:
            tape |= impact_level(tape["price"][:1], setup.past.facts.spot)
        return replace(moment, tape=tape)

    def held(self, task: Liquidation, question: Question[NoOptions]) -> list[float]:
        """The shares still to trade."""
        if task.config.side == "buy":
            return [task.config.shares - question.position]
        return [question.position]

    def explain(self, decision: Decision[Liquidation], answer: Answer) -> None:
        moment = decision.moment
        config = moment.task.config
        left = float(decision.before[0])
        positions = [answer["position"]]
        for _ in range(moment.step + 1, config.steps):
            positions.append(float(decision.trade_again()[0]))
        schedule = [abs(answer["trade"]), *np.abs(np.diff(positions)).tolist()]
        answer["schedule"] = schedule
        order = f"{config.side} {figure(config.shares)} shares, {figure(left)} of them still to trade"
        answer["assumed"] += [
            f"Order: {order}. Arrival price {figure(moment.first_price)}, now {figure(moment.price)}.",
            f"Slices to come, if the market stays as it is: {'; '.join(map(figure, schedule))}.",
        ]
        answer["warnings"] += _unmet_cap(moment, left)


def _unmet_cap(moment: Moment[Liquidation], left: float) -> list[str]:
    config = moment.task.config
    cap = config.participation_cap
    if not cap:
        return []
    allowed = cap * float(full(moment.tape, "volume")[moment.step : -1, 0].sum())
    if left <= allowed:
        return []
    fate = "crosses as a block" if config.remainder == "block" else "breaks the cap in the last slice"
    return [
        f"The participation cap of {100 * cap:g}% allows about {figure(round(allowed))} more shares at the "
        f"expected volume, and {figure(left)} are left: the rest {fate}."
    ]
