"""The length, steps and hours of an episode, from the calendar of a run's bars."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ....preprocessing.calendar import Calendar
from ....preprocessing.hours import DAY_MINUTES, Hours, in_words, open_minutes, to_hours, to_minutes
from ....storage.envelope import Document
from .episodes import clock_of
from .facts import Facts
from .settings import BarRecipe

SESSION_STEPS = 13
"""Half an hour each, in a session of six and a half hours."""
NOMINAL_SPOT = 100.0


def usual_settings(
    recipe: BarRecipe, calendar: Calendar, day: pd.Timestamp, usual_bars: int
) -> tuple[Document, Facts]:
    """The env's settings and the run's facts, as far as they are alike for every task. The user's win.

    Args:
        day: the last of the training span, on which the file's clock is compared with the market's.
        usual_bars: the length of an episode on daily or longer bars, unless the user gives one.
    """
    hours = episode_hours(recipe.history.hours, calendar, day)
    if calendar.intraday:
        clock = _session_clock(recipe.env, calendar, hours)
    else:
        clock = _window_clock(recipe.env, calendar, usual_bars)
    env = {"days_per_year": calendar.days_per_year} | clock | recipe.env
    return env, Facts(calendar.intraday, hours, NOMINAL_SPOT, calendar)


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


def _session_clock(env: Document, calendar: Calendar, hours: Hours) -> Document:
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


def _window_clock(env: Document, calendar: Calendar, usual: int) -> Document:
    """One step for each bar."""
    if calendar.days_per_bar == 1:
        length = env.get("days", env.get("steps", usual))
        return {"days": length, "steps": length}
    days, steps = clock_of(env)
    if "days" in env:
        return {"steps": max(round(days / calendar.days_per_bar), 1)}
    steps = steps if "steps" in env else usual
    return {"days": steps * calendar.days_per_bar, "steps": steps}
