"""The best way to work an order whose terms are drawn: that of its one order, once they are all pinned."""

from ...envs import Liquidation
from ...envs.markets import Replay
from .liquidation import liquidation_optimum
from .results import Optimum


def order_optimum(task: Liquidation) -> Optimum | None:
    """None where it is not known: while terms still vary, within a window, or against another benchmark."""
    if not task.orders:
        return liquidation_optimum(task)
    config = task.config
    if task.draws.pinned.keys() != task.draws.keys() or isinstance(task.market, Replay):
        return None
    order = task.order(task.draws.usual() | task.probe)
    if config.benchmark != "arrival" or not order.is_open[:-1].all():
        return None
    implied = (
        "days",
        "half_spread",
        "permanent_impact",
        "temporary_impact",
        "impact_exponent",
        "impact_scale",
    )
    constants = {
        "draw": {},
        "pin": {},
        "market": task.market,
        "order_share": None,
        "urgency": None,
        "start": 0,
        "end": 1,
        "shares": order.shares.item(),
        "side": "sell" if order.side.item() > 0 else "buy",
        "participation_cap": None if order.cap is None else order.cap.item(),
        "risk_aversion": config.risk_aversion,
    }
    return liquidation_optimum(task.replace(**{name: dict(config)[name] for name in implied}, **constants))
