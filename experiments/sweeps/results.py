"""The result of a sweep, as plain dicts that are also its JSON. docs/sweeps.md explains each key."""

from typing import Any, NotRequired, TypedDict

Values = dict[str, Any]
"""One value from the sweep file for each dotted key of its grid."""

Spreads = dict[str, float | None]
"""Each measure's mean across seeds, and under `NAME_sd` its s.d., which is None with one seed."""


class TrialRow(TypedDict):
    """One setting with one seed. It has either an `error` or all of the `validation_` measures."""

    setting: int
    values: Values
    seed: int
    trial: str | None
    error: NotRequired[str]
    validation_objective: NotRequired[float]
    validation_mean: NotRequired[float]
    validation_std: NotRequired[float]
    validation_cvar95: NotRequired[float]
    validation_Y: NotRequired[float]
    validation_gap: NotRequired[float | None]
    validation_textbook_mean: NotRequired[float]


class Setting(TypedDict):
    setting: int
    values: Values
    validation: float
    validation_sd: float | None


class Winner(Setting):
    runs: list[str]


class WinnersTest(TypedDict):
    objective: str
    source: str
    episodes: int
    policies: dict[str, Spreads]
    verdict: list[str]


class SweepResult(TypedDict):
    pick: str
    seeds: list[int]
    settings: list[Setting]
    same_problem: bool
    trials: list[TrialRow]
    skipped: int
    winner: Winner
    test: WinnersTest
