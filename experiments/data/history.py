"""From a table of bars and features to markets, and to the env settings that the data implies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...envs import TASKS
from ...envs.liquidation import impact_from_bars
from ...envs.markets import Bootstrap, History, Mirrored, Sessions, Unobserved, VolumeCurve, calibrate
from ..runs.config import HistoryConfig, RunConfig, Settings

if TYPE_CHECKING:
    import pandas as pd

    from ..features.fitted import FittedFeatures
    from .dataset import Dataset

BARS = ("price", "open", "volume", "broken", "realised_volatility", "implied_volatility")
SESSION_STEPS, DAILY_STEPS = 13, 5


def selling(env: Settings) -> bool:
    return TASKS[env["id"]].name == "liquidation"


def tabulate(dataset: Dataset, features: FittedFeatures | None) -> pd.DataFrame:
    """The bars' columns that markets read, then the features."""
    bars = dataset.bars.filter(BARS)
    return (
        bars
        if features is None
        else bars.assign(**{str(name): column for name, column in features.transform(dataset).items()})
    )


def derive(config: RunConfig, train: pd.DataFrame, intraday: bool) -> tuple[Settings, Settings]:
    """Env settings, and the facts that `market` needs, from the training rows alone."""
    env, history = config.env, config.history
    derived: Settings = {"days_per_year": 252}
    facts: Settings = {"intraday": intraday, "hours": list(history.hours), "spot": 100.0}
    if intraday:
        derived |= {"days": 1, "steps": SESSION_STEPS}
        if env.get("days", 1) != 1:
            raise ValueError(
                f"an episode on intraday bars is one session, so env.days must be 1, not {env['days']}"
            )
    else:
        length = env.get("days", env.get("steps", DAILY_STEPS if selling(env) else 20))
        derived |= {"days": length, "steps": length}
    if not selling(env):
        return derived | {"marks": "implied" if "implied_volatility" in train else "realised"} | env, facts
    facts["spot"] = float(train["price"].dropna().iloc[-1])
    regular = train.between_time(*history.hours, inclusive="left") if intraday else train.iloc[-252:]
    terms = {"order_share": history.order_share, "half_spread_bps": history.half_spread_bps}
    derived |= impact_from_bars(regular, spot=facts["spot"], strength=history.impact_strength, **terms)
    if lot := env.get("lot_size"):
        derived["shares"] = lot * max(round(derived["shares"] / lot), 1)
    facts["daily_volume"] = impact_from_bars(regular, order_share=1)["shares"]
    if intraday:
        sessions: Any = market(train, derived | env, facts)
        facts["profile"] = sessions.profile.tolist()
    return derived | env, facts


def clock_of(env: Settings) -> tuple[Any, Any]:
    """The env's checked days and steps."""
    config = TASKS[env["id"]].config_type(**{key: env[key] for key in ("days", "steps") if key in env})
    return config.days, config.steps


def with_volume(table: pd.DataFrame, env: Settings, facts: Settings) -> pd.DataFrame:
    """The table with volume only where the task reads it.

    Daily volume is taken against its last 20 days and put on the training span's scale, so that the
    order is the same share of the market in every decade.
    """
    if "daily_volume" not in facts:
        return table.drop(columns="volume", errors="ignore")
    if "volume" not in table:
        raise ValueError("this run's impact scales with volume, and the file has no volume column")
    if facts["intraday"]:
        return table
    days, steps = clock_of(env)
    usual = table["volume"].rolling(20).mean().shift() / facts["daily_volume"]
    return table.assign(volume=table["volume"] / usual, expected_volume=facts["daily_volume"] * days / steps)


def market(
    table: pd.DataFrame, env: Settings, facts: Settings, span: slice = slice(None)
) -> History | Sessions:
    """The episodes that lie wholly within a span of the table's rows."""
    days, steps = clock_of(env)
    observed = [name for name in table.columns if name not in BARS]
    unused = [f"{kind}_volatility" for kind in ("realised", "implied") if kind != env.get("marks")]
    lead = int(facts["intraday"] and bool(span.start))
    rows = with_volume(table, env, facts).drop(columns=unused, errors="ignore")
    rows = rows.iloc[(span.start or 0) - lead : span.stop]
    if facts["intraday"]:
        day = {"hours": facts["hours"], "profile": facts.get("profile"), "lead": lead}
        return Sessions(rows, steps, observed=observed, rescale=facts["spot"], **day)
    if days % steps:
        raise ValueError(
            f"a step on daily bars is a whole number of days, which days={days:g} and steps={steps} is not"
        )
    return History(rows, steps, every=int(days // steps), observed=observed, rescale=facts["spot"])


def learning_market(
    replay: History | Sessions, train: pd.DataFrame, env: Settings, facts: Settings, how: HistoryConfig
) -> Any:
    """What the agent practises on. Real episodes are few and soon memorised, so they are resampled."""
    if how.training == "replay":
        return replay.shuffled()
    if how.training == "resampled":
        return (
            Bootstrap(replay, block=how.block)
            if isinstance(replay, History) and not selling(env)
            else Mirrored(replay)
        )
    if replay.observed or facts["intraday"] or env.get("marks") == "implied":
        raise ValueError(
            f"history.training={how.training!r} simulates daily prices alone: it needs daily bars, "
            "features=false and no implied volatility"
        )
    fitted = calibrate(how.training, train["price"], spot=facts["spot"], broken=train["broken"])
    if selling(env):
        fitted = VolumeCurve(base=fitted, daily_volume=facts["daily_volume"], curve=(1,))
    return Unobserved(base=fitted)


def cleaning_notes(dataset: Dataset) -> list[str]:
    """One line for each kind of change or finding in the data."""
    counts = dataset.report.groupby(["problem", "action"]).size()
    return [f"{count:,} x {' -> '.join(kind)}" for kind, count in zip(counts.index, counts, strict=True)]
