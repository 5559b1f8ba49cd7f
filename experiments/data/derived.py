"""The env settings that a run's data implies. Those that the user gives win."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ...envs.hedging.config import HedgingConfig
from ...envs.liquidation.impact import BASIS_POINT, impact_from_bars
from ...envs.markets import Sessions
from ...preprocessing.calendar import Calendar
from ...preprocessing.clock import times_of
from ...preprocessing.hours import DAY_MINUTES, Hours, in_words, open_minutes, to_hours, to_minutes
from ..runs.config import HistoryConfig, RunConfig, Settings
from . import history
from .currency import check_strikes, has_currency_terms
from .facts import Facts

SESSION_STEPS = 13
ORDER_BARS = 5
OPTION_BARS = 20
NOMINAL_SPOT = 100.0


def derive(
    config: RunConfig, table: pd.DataFrame, train: slice, calendar: Calendar
) -> tuple[Settings, Facts]:
    """The env's settings and the run's facts, from the `train` rows of `table`.

    The one later value that is read is the last price, at which a book in currency is written.
    """
    hours = episode_hours(config.history.hours, calendar, table.index[train][-1])
    facts = Facts(calendar.intraday, hours, NOMINAL_SPOT, calendar)
    if calendar.intraday:
        clock = _session_clock(config.env, calendar, hours)
    else:
        clock = _window_clock(config.env, calendar)
    env = {"days_per_year": calendar.days_per_year} | clock | config.env
    if history.selling(env):
        return _order(env, facts, table.iloc[train], calendar.plain, config.history)
    return _book(env, facts, table, config.history)


def episode_hours(given: Hours | None, calendar: Calendar, day: pd.Timestamp) -> Hours:
    """The user's hours on the market's clock and without its breaks; by default, the whole session."""
    if given is None or not calendar.intraday:
        return calendar.hours
    wanted = np.array(to_minutes(given))
    if calendar.stamp_zone:  # they are on the file's clock, unless they suit only the market's
        stamp = pd.DatetimeIndex([day])
        ahead = (replace(calendar, stamped="start").starts(stamp) - stamp)[0] / pd.Timedelta(minutes=1)
        wanted = max(wanted + ahead, wanted, key=lambda stretches: _open_share(stretches, calendar))
    minutes = np.concatenate([np.arange(start, end) for start, end in wanted])
    session = to_minutes(calendar.hours)
    for (_, pause), (resume, _) in pairwise(session):
        minutes = minutes[(minutes - pause) % DAY_MINUTES >= resume - pause]
    if not minutes.size:
        raise ValueError(f"history.hours lie within a break of the market's {in_words(calendar.hours)}")
    stretches = np.split(minutes, np.flatnonzero(np.diff(minutes) > 1) + 1)
    return to_hours([(stretch[0], stretch[-1] + 1) for stretch in stretches])


def _open_share(stretches: np.ndarray, calendar: Calendar) -> float:
    """The share of these minutes for which the market is open."""
    minutes = np.concatenate([np.arange(start, end) for start, end in stretches])
    return float(calendar.plain.in_hours(pd.to_datetime(60 * minutes, unit="s")).mean())


def _session_clock(env: Settings, calendar: Calendar, hours: Hours) -> Settings:
    """A part of a session is that part of a day. Steps hold equal numbers of bars, if about 13 can."""
    days = open_minutes(hours) / open_minutes(calendar.hours)
    if env.get("days", days) != days:
        raise ValueError(
            f"an episode on intraday bars is one session's {in_words(hours)}, so env.days must be {days:g}, "
            f"not {env['days']}; leave it out"
        )
    bars = calendar.bars_in(hours)
    even = [steps for steps in range(SESSION_STEPS // 2, 2 * SESSION_STEPS) if bars % steps == 0]
    steps = min(even, key=lambda steps: abs(steps - SESSION_STEPS), default=min(bars, SESSION_STEPS))
    return {"days": days, "steps": steps}


def _window_clock(env: Settings, calendar: Calendar) -> Settings:
    """One step for each bar."""
    usual = ORDER_BARS if history.selling(env) else OPTION_BARS
    if calendar.days_per_bar == 1:
        length = env.get("days", env.get("steps", usual))
        return {"days": length, "steps": length}
    days, steps = history.clock_of(env)
    if "days" in env:
        return {"steps": max(round(days / calendar.days_per_bar), 1)}
    steps = steps if "steps" in env else usual
    return {"days": steps * calendar.days_per_bar, "steps": steps}


def _book(env: Settings, facts: Facts, table: pd.DataFrame, how: HistoryConfig) -> tuple[Settings, Facts]:
    """A book with a term in currency is hedged from today's price along each past path."""
    env = {"marks": "implied" if "implied_volatility" in table else "realised"} | env
    book = HedgingConfig(**{key: value for key, value in env.items() if key != "id"})
    if how.spot is None and not has_currency_terms(book):
        return env, facts
    spot = how.spot or float(history.quoted_prices(table).iloc[-1])
    check_strikes(book, spot)
    return env, replace(facts, spot=spot, in_currency=True)


def _order(
    env: Settings, facts: Facts, train: pd.DataFrame, calendar: Calendar, how: HistoryConfig
) -> tuple[Settings, Facts]:
    """An order trades at each day's own prices, with derived impact and spread in proportion to them."""
    if how.spot is not None:
        raise ValueError("history.spot is for hedging; an order trades at each day's own prices")
    spot = float(history.quoted_prices(train).iloc[-1])
    times = times_of(train)
    if calendar.intraday:
        days = train.set_axis(calendar.session_dates(times))[calendar.in_hours(times)]
    else:
        days = train.iloc[-max(round(calendar.bars_per_year), OPTION_BARS) :]
    days_per_bar = max(calendar.days_per_bar, 1)
    impact = impact_from_bars(
        days, spot=spot, order_share=1, strength=how.impact_strength, days_per_bar=days_per_bar
    )
    volume = impact["shares"]
    facts = replace(
        facts,
        spot=spot,
        in_currency=True,
        real_prices=True,
        proportional_impact="temporary_impact" not in env,
        daily_volume=volume,
    )
    if calendar.intraday:
        sessions = history.market(train, env, facts)
        assert isinstance(sessions, Sessions) and sessions.profile is not None
        facts = replace(facts, profile=tuple(sessions.profile.tolist()))
        impact["volatility"] = spot * _session_deviation(sessions) / env["days"] ** 0.5
        if facts.hours != calendar.hours:
            within = calendar.in_hours(times, facts.hours)
            part = float(
                train["volume"][within].groupby(calendar.session_dates(times)[within]).sum().median()
            )
            # An even pace through any part of the day then costs what the daily square-root law says.
            impact["temporary_impact"] *= (part / volume) ** 0.5
            volume = part
    lot = env.get("lot_size") or 1
    impact["shares"] = float(lot * max(round(how.order_share * volume / lot), 1))
    impact["half_spread"] = 0.0
    if "half_spread" not in env:
        env = env | {"fee_rate": env.get("fee_rate", 0) + how.half_spread_bps * BASIS_POINT}
    return impact | env, facts


def _session_deviation(sessions: Sessions) -> float:
    """The standard deviation of an episode's return, which holds no overnight gap."""
    returns = np.diff(np.log(sessions.columns["price"]), axis=0)
    return float(np.sqrt(np.square(returns).sum(axis=0).mean()))
