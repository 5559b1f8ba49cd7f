import re

import pytest

from qdesk.agents import baselines
from qdesk.envs import make_task
from qdesk.envs.rollout import Episodes
from qdesk.experiments.evaluation.entropic import check_risk_aversion
from qdesk.experiments.evaluation.scoring import play_all, score

BOOK = {"spot": 5000, "book": {"kind": "call", "quantity": -10_000}, "objective": "entropic", "steps": 10}


def checked(**settings):
    task = make_task("qdesk/Hedging-v0", **settings)
    check_risk_aversion(Episodes(task, 5000, 0), baselines(task).values())
    return task


def gap(task, seed):
    rules = baselines(task)
    played = play_all(Episodes(task, 5000, seed), {"agent": rules["delta"], "leland": rules["leland"]})
    return score(task, played)["policies"]["leland"]["agent_gap"]


def test_a_risk_aversion_that_one_path_decides_is_refused_and_the_one_named_works():
    with pytest.raises(ValueError, match="about 1 of 5,000 paths would carry") as refusal:
        checked(**BOOK)
    suited = float(re.search(r"env.risk_aversion=(\S+)", str(refusal.value))[1])
    task = checked(**BOOK, risk_aversion=suited)
    first = gap(task, 1)
    second = gap(task, 2)
    assert first["low"] < second["high"] and second["low"] < first["high"]
    spread = Episodes(task, 5000, 0).play(baselines(task)["delta"]).cost.std()
    assert 0.1 < suited * spread < 1


def test_a_run_that_was_not_refused_still_gets_no_interval_from_one_path():
    found = gap(make_task("qdesk/Hedging-v0", **BOOK), 1)
    assert (found["low"], found["high"], found["gap_se"]) == (None, None, None)
    assert "would suit" in found["no_interval"]


def test_the_default_book_is_measured_at_the_default_risk_aversion():
    assert gap(checked(objective="entropic"), 1)["low"] is not None
