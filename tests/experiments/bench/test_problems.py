import pytest

from qdesk.envs import make_task
from qdesk.experiments import read_config
from qdesk.experiments.bench import SUITE, SUITE_VERSION, draw_problems, select
from qdesk.storage.envelope import digest

FINGERPRINTS = {1: "c26ea74cfa6bd13c"}


def test_the_suite_has_forty_problems_over_both_tasks():
    assert len(SUITE) >= 40
    assert len(select(["hedging-*"])) >= 18
    assert len(select(["liquidation-*"])) >= 18
    assert len({digest(problem.config()) for problem in SUITE.values()}) == len(SUITE)


def test_a_change_to_the_problems_needs_a_new_version():
    problems = [*SUITE.values(), *draw_problems(50, seed=0)]
    assert digest({each.name: each.config() for each in problems})[:16] == FINGERPRINTS[SUITE_VERSION]


def test_every_problem_is_a_valid_run_and_task():
    for problem in [*SUITE.values(), *draw_problems(60, seed=7)]:
        env = dict(read_config(problem.config()).env)
        make_task(env.pop("id"), **env)


def test_draws_follow_their_seed_and_grow_at_the_end():
    assert draw_problems(3, seed=5) == draw_problems(8, seed=5)[:3]
    assert [each.env for each in draw_problems(2, seed=0)] != [each.env for each in draw_problems(2, seed=1)]


def test_selection_keeps_the_suites_order_and_names_a_near_miss():
    chosen = select(["liquidation-cap", "hedging-four-legs*", "hedging-four-legs"])
    assert [each.name for each in chosen] == [
        "hedging-four-legs",
        "hedging-four-legs-cvar95",
        "liquidation-cap",
    ]
    with pytest.raises(ValueError, match="hedging-heston"):
        select(["hedging-hestn"])
