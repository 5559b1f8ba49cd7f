import json

import pytest

from qdesk.agents import AGENTS, TD, Agent
from qdesk.experiments.bench import run_bench, score_agent, yardsticks_of
from qdesk.experiments.bench.problems import liquidation
from qdesk.experiments.bench.results import RESULT_FORMAT, Standing
from qdesk.experiments.bench.scoring import Gap, Score, without_fallback
from qdesk.experiments.cli import main
from qdesk.experiments.imports import import_user_module
from qdesk.experiments.jobs import runner
from qdesk.experiments.jobs.job import attempt

MODULE = """
import numpy as np
from qdesk.agents import Agent

class Even(Agent):
    kind = "<b>even"
    action_type = "continuous"

    def check_task(self, task):
        if task.config.risk_aversion > 1e-5:
            raise ValueError("too <i>urgent</i>")

    def _learn(self, task, end_round):
        if self.seed == 13:
            raise RuntimeError("unlucky")
        self.arrays = {"steps": np.array(task.clock.steps)}

    def _act(self, obs):
        left = np.maximum(np.round(obs[:, :1] * self.arrays["steps"]), 1)
        return 2 / left - 1
"""
EVEN = "<b>even"
FIVE_STEPS = liquidation("five", "Almgren and Chriss's table", steps=5)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("user") / "bench_even.py"
    path.write_text(MODULE)
    import_user_module(path)
    yield path
    del Agent.kinds[EVEN]


@pytest.fixture
def jobs_run(monkeypatch):
    """Jobs run in this process, and are listed by their type."""
    ran = []

    def here(jobs, files, workers):
        for job in jobs:
            ran.append(type(job).__name__)
            yield job.key, attempt(job, files, workers.modules)

    monkeypatch.setattr(runner, "locally", here)
    return ran


def test_twap_is_as_far_from_the_optimum_as_almgren_and_chriss_say(module):
    optimum = 911_227 + 1e-6 * 603_431**2
    twap = 662_500 + 1e-6 * 1_040_673**2
    score = score_agent(EVEN, FIVE_STEPS)
    assert score.gap is score.to_optimum
    assert score.gap.percent == pytest.approx(100 * (twap / optimum - 1), abs=0.6)
    assert score.gap.behind
    assert score.gap.high - score.gap.low < 1


def test_a_percentage_stays_meaningful_where_gains_cancel_the_cost(module):
    # TWAP pays 662,500 to trade, and earns the drift on 2,000,000 share-days.
    problem = liquidation("rising", "", steps=5, risk_aversion=0, drift=0.27, volatility=0.01)
    yardsticks = yardsticks_of(problem, episodes=2000)
    best = yardsticks.optimum
    assert abs(best.objective) < 0.1 * best.played.trading_cost
    score = score_agent(EVEN, problem, yardsticks=yardsticks)
    assert score.objective == pytest.approx(662_500 - 0.27 * 2_000_000, abs=1000)
    gap = score.objective - best.objective
    assert score.gap.percent == pytest.approx(100 * gap / (best.played.trading_cost / 2), rel=1e-4)


def test_the_fallback_is_off_unless_asked_for():
    assert without_fallback("td", {"rounds": 2}) == {"fallback": False, "rounds": 2}
    assert without_fallback("td", {"fallback": True}) == {"fallback": True}
    for kind, agent in AGENTS.items():
        assert ("fallback" in without_fallback(kind, {})) == ("fallback" in agent.settings_type.model_fields)


def test_seeds_are_averaged_in_a_range_that_holds_them_all():
    def score(percent):
        gap = Gap(percent=percent, low=percent - 1, high=percent + 1)
        return Score(
            objective=1, to_baseline=gap, to_optimum=None, learned=percent > 0, seconds=2, cpu_seconds=2
        )

    standing = Standing.of([score(0), score(3), score(9)])
    assert standing.gap == Gap(percent=4, low=-1, high=10)
    assert standing.learned is False


def test_the_command_scores_a_users_agent_on_a_worker_and_skips_it_next_time(module, tmp_path, capsys):
    command = ["bench", "--import", str(module), "--agent", EVEN, "--out", str(tmp_path), "--workers", "1"]
    command += ["--problem", "liquidation-neutral", "--problem", "liquidation-urgent", "--episodes", "500"]
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result == json.loads((tmp_path / "bench.json").read_text())
    assert (result["format"], result["version"], result["skipped"]) == ("qdesk-bench", 1, 0)
    neutral, urgent = (problem["agents"][EVEN] for problem in result["problems"])
    assert neutral["to_optimum"]["percent"] == pytest.approx(
        0, abs=1e-3
    )  # with no risk aversion, TWAP is best
    assert (urgent["status"], urgent["reason"], urgent["gap"]) == ("refused", "too <i>urgent</i>", None)
    summary = result["summary"][EVEN]
    assert [summary[key] for key in ("scored", "refused", "failed", "ahead", "behind")] == [1, 1, 0, 0, 0]

    assert main(command) == 0
    assert "refused liquidation-urgent: too <i>urgent</i>" in capsys.readouterr().out
    assert RESULT_FORMAT.read(tmp_path / "bench.json").skipped == 1
    page = (tmp_path / "bench.html").read_text("utf-8")
    assert "&lt;b&gt;even" in page
    assert "<b>" not in page and "<i>" not in page and "http" not in page.replace("http-equiv", "")


def test_yardsticks_serve_every_agent_and_only_missing_work_is_done(module, tmp_path, jobs_run):
    options = {"problems": [FIVE_STEPS], "episodes": 500}
    first = run_bench([EVEN], tmp_path, **options)
    assert jobs_run == ["YardstickJob", "ScoreJob"]
    both = run_bench([EVEN, "td"], tmp_path, settings={"td": {"timesteps": 2000, "rounds": 1}}, **options)
    assert jobs_run[2:] == ["ScoreJob"]
    assert both.problems[0].agents[EVEN] == first.problems[0].agents[EVEN]
    run_bench(["td"], tmp_path, settings={"td": {"timesteps": 3000, "rounds": 1}}, **options)
    assert jobs_run[3:] == ["ScoreJob"]

    for path in (tmp_path / "work").iterdir():
        path.write_bytes(path.read_bytes()[:-40])
    again = run_bench([EVEN], tmp_path, **options)
    assert jobs_run[4:] == ["YardstickJob", "ScoreJob"]
    assert again.problems[0].agents[EVEN].gap == first.problems[0].agents[EVEN].gap


def test_one_agents_refusal_keeps_no_other_from_a_problem(module, tmp_path, jobs_run, monkeypatch):
    def refuse(agent, task):
        raise ValueError("too many states")

    monkeypatch.setattr(TD, "check_task", refuse)
    result = run_bench(["td", EVEN], tmp_path, problems=[FIVE_STEPS], episodes=500)
    assert [each.status for each in result.problems[0].agents.values()] == ["refused", "scored"]


def test_a_failure_is_shown_and_never_averaged_away(module, tmp_path, jobs_run):
    broken = liquidation("broken", "", steps=0)
    result = run_bench([EVEN], tmp_path, problems=[FIVE_STEPS, broken], seeds=[0, 13], episodes=500)
    crashed, unposed = (problem.agents[EVEN] for problem in result.problems)
    assert (crashed.status, crashed.reason) == ("failed", "seed 13: RuntimeError('unlucky')")
    assert unposed.status == "failed" and "steps" in unposed.reason
    assert result.summary[EVEN].gap is None
    command = ["bench", "--agent", EVEN, "--problem", "liquidation-neutral", "--episodes", "500"]
    assert main([*command, "--seeds", "13", "--out", str(tmp_path)]) == 1


@pytest.mark.parametrize("name", ["bench.json", "bench.html", "work"])
def test_a_file_of_the_users_is_never_replaced(name, tmp_path, qdesk, jobs_run):
    (tmp_path / name).write_text("mine")
    status, printed = qdesk("bench", "--problem", "liquidation-neutral", "--out", tmp_path)
    assert status == 2 and name in printed
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]
    assert not jobs_run


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--agent tdd", "tdd"),
        ("--agent td --agent td", "twice"),
        ("--seeds 1 1", "twice"),
        ("--seeds -1", "seed"),
        (f"--seeds {2**63}", "seed"),
        ("--problem nothing", "nothing"),
        ("--drawn 0", "at least one problem"),
        ("--drawn 100000", "drawn problems"),
        ("--draw-seed 3", "--drawn"),
        ("--set td.epsilon=0.1", "exploitation"),
        ("--set mc.rounds=2", "td.KEY"),
        ("--set env.steps=2", "td.KEY"),
        ("--episodes 1", "episodes"),
        ("--workers 0", "workers"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, cause, tmp_path, qdesk, jobs_run):
    status, printed = qdesk("bench", *arguments.split(), "--out", tmp_path / "out")
    assert status == 2 and cause in printed
    assert not (tmp_path / "out").exists()


def test_drawn_problems_replace_the_suite_or_join_a_part_of_it(qdesk):
    _, alone = qdesk("bench", "--list", "--drawn", 2, "--draw-seed", 4, "--json")
    assert list(json.loads(alone)) == ["drawn-4-0-hedging", "drawn-4-1-liquidation"]
    _, joined = qdesk("bench", "--list", "--drawn", 1, "--problem", "hedging-lots")
    assert [line.split()[0] for line in joined.splitlines()] == ["hedging-lots", "drawn-0-0-hedging"]
