"""Run a bench on workers: first each problem's yardsticks, then each agent and seed."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_jsonable_python

from ...agents import agent_type
from ...storage.atomic import write_bytes
from ...storage.envelope import Document
from ...storage.output import Output
from ..imports import import_user_module
from ..jobs.job import Failure, Workers
from ..jobs.runner import run_jobs
from .problems import BenchProblem
from .results import RESULT_FORMAT, BenchResult, ProblemResult, Reference, Standing, Summary
from .scoring import SCORE_FORMAT, Entry, Score, ScoreJob, without_fallback
from .store import Store, work_key
from .suite import SUITE, SUITE_VERSION
from .yardsticks import YARDSTICKS_FORMAT, YardstickJob, Yardsticks

RESULT = "bench.json"
PAGE = "bench.html"
WORK = "work"
SEED_LIMIT = 2**63


def run_bench(
    agents: Sequence[str],
    out: str | Path,
    *,
    problems: Sequence[BenchProblem] | None = None,
    seeds: Sequence[int] = (0,),
    settings: Mapping[str, Mapping[str, object]] | None = None,
    episodes: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    imports: Sequence[str | Path] = (),
    progress: bool = False,
) -> BenchResult:
    """Score agents on problems, doing only the work that `out` does not yet hold.

    Args:
        agents: their kinds, such as "td".
        out: the folder for the result, its page and the finished work.
        problems: by default the whole suite.
        seeds: each agent is trained with each.
        settings: by kind, the settings that are not to be the agent's defaults.
        episodes: how many to hold out, in place of the count that suits each problem.
        workers: how many jobs run at once; by default one for each core.
        ray: the address of a Ray cluster to run on, or "auto"; None for local processes.
        imports: your own modules, by dotted name or `.py` path, for every worker to import.
        progress: show progress bars.
    """
    from .page import page

    pool = Workers(workers, ray, [import_user_module(module) for module in imports])
    problems = list(SUITE.values()) if problems is None else problems
    _check_distinct("agent", agents)
    _check_distinct("seed", seeds)
    _check_distinct("problem", [problem.name for problem in problems])
    work = Path(out) / WORK
    if work.exists() and not work.is_dir():
        raise ValueError(
            f"{work} is a file, where the bench keeps a folder; move it, or choose another --out"
        )
    bench = _Bench(_settings(agents, settings or {}, seeds), list(seeds), work, pool, progress)
    jobs = [YardstickJob(problem, episodes) for problem in problems]

    with Output(Path(out)).writing([RESULT, PAGE]) as writer:
        result = bench.run(jobs)
        with writer.replacing() as staged:
            RESULT_FORMAT.write(staged / RESULT, result)
            write_bytes(staged / PAGE, page(result))
    return result


def _check_distinct(what: str, given: Sequence[str | int]) -> None:
    if not given:
        raise ValueError(f"a bench needs at least one {what}")
    commonest, count = Counter(given).most_common(1)[0]
    if count > 1:
        raise ValueError(f"the {what} {commonest!r} is given twice")


def _settings(
    agents: Sequence[str], given: Mapping[str, Mapping[str, object]], seeds: Sequence[int]
) -> dict[str, Document]:
    """Each agent's settings as plain data, checked before any work."""
    for kind in given.keys() - set(agents):
        raise ValueError(
            f"there are settings for {kind!r}, which is not one of the agents: {', '.join(agents)}"
        )
    for seed in seeds:
        if not 0 <= seed < SEED_LIMIT:
            raise ValueError(f"a seed must be from 0 to {SEED_LIMIT - 1}, not {seed}")
    settings = {kind: without_fallback(kind, given.get(kind, {})) for kind in agents}
    for kind, own in settings.items():
        try:
            agent_type(kind).settings_type(**own)
        except ValueError as error:
            raise ValueError(f"{kind}: {error}") from None
    return to_jsonable_python(settings)


@dataclass(frozen=True)
class _Bench:
    settings: dict[str, Document]
    seeds: list[int]
    work: Path
    workers: Workers
    progress: bool

    def run(self, problems: Sequence[YardstickJob]) -> BenchResult:
        label = "solving" if self.progress else None
        store = Store(self.work, YARDSTICKS_FORMAT)
        yardsticks = run_jobs(problems, store, self.workers, files={}, progress=label).by_key

        plans: dict[tuple[str, str], list[ScoreJob] | Standing] = {}
        for job in problems:
            for agent in self.settings:
                plans[job.problem.name, agent] = self._plan(job, yardsticks[job.key], agent)
        trainings = [job for plan in plans.values() if isinstance(plan, list) for job in plan]
        label = "training" if self.progress else None
        scores = run_jobs(trainings, Store(self.work, SCORE_FORMAT), self.workers, files={}, progress=label)

        rows = []
        for job in problems:
            name = job.problem.name
            standings = {agent: _standing(plans[name, agent], scores.by_key) for agent in self.settings}
            rows.append(_row(job.problem, yardsticks[job.key], standings))
        summary = {kind: Summary.of({row.name: row.agents[kind] for row in rows}) for kind in self.settings}
        return BenchResult(
            qdesk=version("qdesk"),
            suite_version=SUITE_VERSION,
            seeds=self.seeds,
            settings=self.settings,
            skipped=scores.skipped,
            summary=summary,
            problems=rows,
        )

    def _plan(
        self, job: YardstickJob, yardsticks: Yardsticks | Failure, agent: str
    ) -> list[ScoreJob] | Standing:
        """An agent's job for each seed on one problem, or why it has none."""
        if isinstance(yardsticks, Failure):
            return Standing(status="failed", reason=f"the problem could not be posed: {yardsticks.reason}")
        entry = Entry(job.problem, yardsticks, agent, self.settings[agent], self.seeds[0])
        if reason := entry.refusal():
            return Standing(status="refused", reason=reason)
        modules = [hashlib.sha256(module.source).hexdigest() for module in self.workers.modules]
        request = [job.key, modules, agent, entry.settings]
        return [
            ScoreJob(work_key([*request, seed], ("envs", "agents")), replace(entry, seed=seed))
            for seed in self.seeds
        ]


def _standing(plan: list[ScoreJob] | Standing, ended: Mapping[str, Score | Failure]) -> Standing:
    """One failed seed fails the agent, since the mean of the others would flatter it."""
    if isinstance(plan, Standing):
        return plan
    scores = []
    for job in plan:
        score = ended[job.key]
        if isinstance(score, Failure):
            return Standing(status="failed", reason=f"seed {job.entry.seed}: {score.reason}")
        scores.append(score)
    return Standing.of(scores)


def _row(
    problem: BenchProblem, yardsticks: Yardsticks | Failure, agents: dict[str, Standing]
) -> ProblemResult:
    row = ProblemResult(
        name=problem.name, description=problem.description, config=problem.config(), agents=agents
    )
    if isinstance(yardsticks, Failure):
        return row
    measured = {
        "objective": yardsticks.objective,
        "episodes": yardsticks.episodes,
        "baselines": yardsticks.baselines,
        "baseline": Reference.of(yardsticks.baseline),
        "optimum": Reference.of(yardsticks.optimum) if yardsticks.optimum else None,
    }
    return row.model_copy(update=measured)
