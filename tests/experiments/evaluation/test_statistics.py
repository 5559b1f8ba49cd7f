"""Intervals are checked against the truth that a far longer sample, or theory, gives."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from qdesk.envs.core.objectives import Objective
from qdesk.experiments.evaluation.statistics import Dependence, Risk, estimate

STUDY = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "calibration.py"))
KINDS = ["cost", "mean-variance", "mean-std", "entropic", "CVaR80", "CVaR95"]


@pytest.fixture(scope="module")
def windows():
    task = STUDY["daily"]("hedging", 20, 125_000, np.random.default_rng(1))
    return task, STUDY["outcomes_of"](task)


@pytest.fixture(scope="module")
def sessions():
    task = STUDY["sessions"]("liquidation", 40_000, np.random.default_rng(2), independent=True)
    return task, STUDY["outcomes_of"](task)


def rates(case, kind, size, spans=150):
    return list(STUDY["rates"](*case, *STUDY["objectives"](*case)[kind], size, spans))


@pytest.mark.parametrize("kind", KINDS)
def test_twenty_years_get_an_interval_that_misses_at_most_one_time_in_ten(windows, kind):
    pairs = rates(windows, kind, 820)
    assert len(pairs) == 6
    assert min(pair.given for pair in pairs) >= (0.9 if kind == "entropic" else 1)
    assert max(pair.missed for pair in pairs) <= 0.1
    assert np.median([pair.width for pair in pairs]) < 2


@pytest.mark.parametrize("kind", KINDS)
def test_independent_sessions_get_an_interval_that_misses_at_most_one_time_in_ten(sessions, kind):
    pairs = rates(sessions, kind, 250)
    assert len(pairs) == 3
    assert max(pair.missed for pair in pairs) <= 0.1
    assert np.median([pair.width for pair in pairs]) < 2


@pytest.mark.parametrize("size", [22, 64, 190])
@pytest.mark.parametrize("kind", KINDS)
def test_a_few_overlapping_windows_get_no_interval(windows, kind, size):
    assert not rates(windows, kind, size, spans=3)


def test_a_thin_tail_needs_more_than_twenty_years(windows):
    assert not list(STUDY["rates"](*windows, Objective(kind="cvar", level=0.99), 0, 820, 3))


def test_many_independent_episodes_get_students_interval():
    values = np.random.default_rng(0).normal(3, 2, 100_000)
    found = estimate(values, Dependence())
    expected = stats.t.interval(0.95, len(values) - 1, values.mean(), stats.sem(values))
    assert found.standard_error == pytest.approx(stats.sem(values))
    assert (found.low, found.high) == pytest.approx(expected, abs=0.01 * stats.sem(values))


def test_standard_errors_allow_for_overlap():
    """Sums of 20 consecutive unit shocks: the mean of n of them has an s.d. of 20 / sqrt(n)."""
    shocks = np.random.default_rng(0).normal(size=(200, 1319))
    series = [np.convolve(each, np.ones(20), "valid") for each in shocks]
    errors = [estimate(each, Dependence(historical=True, overlap=20)).standard_error for each in series]
    assert np.mean(errors) == pytest.approx(20 / 1300**0.5, rel=0.1)


def test_episodes_of_one_day_count_as_one():
    """40 days of 50 episodes, in any order, that share the day's unit shock: the error is 1 / sqrt(40)."""
    rng = np.random.default_rng(0)
    day = rng.permutation(np.arange(40).repeat(50))
    dependence = Dependence(historical=True, groups=np.datetime64("2024-01-01") + day)
    found = [estimate(rng.normal(size=40)[day] + rng.normal(size=2000), dependence) for _ in range(300)]
    assert np.mean([each.standard_error for each in found]) == pytest.approx(40**-0.5, rel=0.1)
    assert np.mean([not each.low <= 0 <= each.high for each in found]) <= 0.05
    assert "too few" in estimate(rng.normal(size=2000), Dependence(groups=day % 5)).no_interval
    with pytest.raises(ValueError, match="one label for each of 10 episodes"):
        estimate(np.ones(10), dependence)


def test_a_tail_of_one_episode_has_no_error_rather_than_none():
    found = estimate(np.full(40, 0.0148), Dependence(historical=True), Risk(0.01, np.ones(40), tail=0.05))
    assert (found.standard_error, found.low, found.high) == (None, None, None)
    assert found.no_interval == "too few episodes to tell: 40, of 100 needed to measure the worst 5%"
