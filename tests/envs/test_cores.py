"""Work that is shared among cores gives what one core gives, and leaves nothing running."""

import multiprocessing
import os
import threading

import gymnasium as gym
import numpy as np
import pytest

from qdesk.agents import TD, baselines, tune_baselines
from qdesk.agents.baselines import tuning
from qdesk.envs import Hedging, Liquidation
from qdesk.envs.core.cores import Share, cores, in_processes, in_threads, one_core
from qdesk.envs.rollout import Episodes
from qdesk.experiments import compare
from qdesk.experiments.evaluation.scoring import play_all

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux forks")


@pytest.fixture
def use_cores(monkeypatch):
    monkeypatch.setattr("qdesk.envs.rollout._SECONDS_A_PROCESS", 1e-9)
    return lambda count: monkeypatch.setenv("QDESK_CORES", str(count))


def test_shares_cover_everything_once():
    assert [k for number in range(3) for k in Share(number, 3).of(11)] == list(range(11))


def test_each_share_has_a_process_that_ends_with_the_work(use_cores):
    use_cores(3)
    with in_processes(lambda request, share: (request + share.number, os.getpid(), cores()), 8) as ask:
        ask(0)
        sums, pids, inner_cores = zip(*ask(10), strict=True)
    assert sums == (10, 11, 12) and inner_cores == (1, 1, 1)
    assert pids[0] == os.getpid() and len(set(pids)) == 3
    for pid in pids[1:]:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_threads_answer_in_order(use_cores):
    use_cores(3)
    parts, threads = zip(*in_threads(lambda share: (share.of(7), threading.get_ident()), 5), strict=True)
    assert parts == (range(2), range(2, 4), range(4, 7))
    assert threads[0] == threading.get_ident() != threads[-1]


def test_the_parent_does_the_share_of_a_worker_that_dies(use_cores):
    use_cores(2)
    parent = os.getpid()
    with in_processes(lambda _, share: share.number if os.getpid() == parent else os._exit(1), 2) as ask:
        assert ask(None) == ask(None) == [0, 1]


def test_a_workers_error_is_raised_in_the_parent(use_cores):
    use_cores(2)
    with pytest.raises(ZeroDivisionError), in_processes(lambda _, share: 1 / (1 - share.number), 2) as ask:
        ask(None)


def test_nothing_forks_beside_another_working_thread(use_cores):
    use_cores(2)
    finished = threading.Event()
    thread = threading.Thread(target=finished.wait)
    thread.start()
    try:
        with in_processes(lambda _, share: share, 2) as ask:
            assert ask(None) == [Share(0, 1)]
    finally:
        finished.set()
        thread.join()


def test_the_number_of_cores_is_checked_and_can_be_confined(use_cores):
    use_cores(4)
    with one_core():
        assert cores() == 1
    assert cores() == 4
    use_cores("all")
    with pytest.raises(ValueError, match="QDESK_CORES"):
        cores()


@pytest.mark.parametrize(
    "task", [Hedging(market="heston"), Liquidation(market="regimes")], ids=["hedge", "order"]
)
def test_evaluation_is_the_same_on_any_number_of_cores(task, use_cores):
    agent = TD(timesteps=2000, rounds=1).learn(task) if isinstance(task, Liquidation) else None
    policies = dict(baselines(task)) | ({"agent": agent} if agent else {})
    episodes = Episodes(task, 21_000, 5)
    expected = play_all(episodes, policies, repeatable=False)
    use_cores(3)
    assert len(set(episodes.map(lambda tape, packed: os.getpid()))) == 3
    for name, played in play_all(episodes, policies).items():
        np.testing.assert_equal(played, expected[name])


def test_a_users_policy_keeps_its_state(use_cores):
    use_cores(2)
    decisions = []

    def remembering(obs):
        decisions.append(len(obs))
        return np.zeros(len(obs), int)

    compare(Liquidation(), {"mine": remembering}, episodes=15_000)
    assert sum(decisions) == 15_000 * 20


@pytest.mark.parametrize("objective", ["mean-variance", "cvar"])
def test_tuning_is_the_same_on_any_number_of_cores(objective, use_cores, monkeypatch):
    monkeypatch.setattr(tuning, "_MOST_TRIALS", 20)
    training = Episodes(Hedging(objective=objective), 5001, 0)
    expected = tune_baselines(training)
    use_cores(3)
    assert tune_baselines(training) == expected


def book_rewards(envs):
    envs.reset(seed=3)
    envs.action_space.seed(0)
    return [envs.step(envs.action_space.sample())[:2] for _ in range(12)]


def test_order_book_lanes_are_the_same_in_threads_and_after_a_fork(use_cores):
    envs = gym.make_vec("qdesk/OrderBook-v0", 200)
    expected = book_rewards(envs)
    use_cores(3)
    threads = threading.active_count()
    np.testing.assert_equal(book_rewards(envs), expected)
    assert threading.active_count() == threads
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply(book_rewards, [envs]), expected)


def test_an_illegal_order_in_one_threads_lanes_stops_them_all(use_cores):
    use_cores(2)
    envs, twin = (gym.make_vec("qdesk/OrderBook-v0", 200) for _ in range(2))
    envs.reset(seed=0)
    twin.reset(seed=0)
    actions = np.ones(200, int)
    with pytest.raises(ValueError, match="whole numbers"):
        envs.step(np.r_[actions[1:], 999])
    np.testing.assert_equal(envs.step(actions)[:2], twin.step(actions)[:2])
