"""Record an env's rewards in a file, or check them against one."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import add_set

if TYPE_CHECKING:
    from ...envs import SingleEnv, Task
    from ..golden.recording import Policy
    from ..runs.run import Run

RECORDING_OPTIONS = ("env", "run", "set", "policy", "seed", "episodes", "overwrite")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="check takes several")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--env", metavar="ID", help="record this env, such as qdesk/Hedging-v0")
    source.add_argument("--run", type=Path, metavar="DIR", help="record this run's env")
    add_set(parser, "env.cost_rate=0.005")
    parser.add_argument(
        "--policy", choices=["random", "classical", "agent"], help="default: agent with --run, else random"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="of the first episode (default: 0)")
    parser.add_argument("--episodes", type=int, metavar="N", help="default: 3")
    parser.add_argument("--overwrite", action="store_true", default=None, help="replace the golden FILE")


def run(args: Namespace) -> int:
    return _record(args) if args.action == "record" else _check(args)


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    options = vars(args)
    return {name: options[name] for name in names if options[name] not in (None, [])}


def _record(args: Namespace) -> int:
    from ..golden.recording import record
    from ..runs.run import load

    path, *others = args.files
    if others or not (args.env or args.run):
        raise ValueError("golden record takes one FILE, and --env ID or --run DIR")
    if path.exists() and not args.overwrite:
        raise ValueError(f"{path} exists; add --overwrite to replace it")
    saved = load(args.run) if args.run else None
    env = _env(args, saved)
    name = args.policy or ("agent" if saved else "random")
    golden = record(env, _policy(name, env.task, saved), **_given(args, "seed", "episodes"))
    if golden.env is None:
        raise ValueError("this env cannot be rebuilt from a file alone; pin it with the pytest fixture")
    golden.model_copy(update={"policy": name}).write(path)
    print(f"{path}: recorded {len(golden.episodes)} episodes of {env.task.clock.steps} steps")
    return 0


def _env(args: Namespace, saved: Run | None) -> SingleEnv:
    from ..golden.tasks import build, env_of
    from ..runs.config import merge, nested

    settings = nested({key.removeprefix("env."): value for key, value in args.set})
    if saved is None:
        return build(settings | {"id": args.env})
    trained_with = saved.problem.fitted.env
    changed = {key: merge(trained_with.get(key), value) for key, value in settings.items()}
    return env_of(saved.problem.task().replace(**changed), trained_with | changed)


def _policy(name: str, task: Task, saved: Run | None) -> Policy | None:
    if name == "random":
        return None
    if name == "classical":
        from ...envs.core.planning import HasClassicalAction

        if not isinstance(task, HasClassicalAction):
            raise ValueError(f"{task.id} has no classical action")
        if not task.discrete:
            raise ValueError("--policy classical needs --set env.action_type=discrete")
        return lambda obs: task.classical_action(obs[None])[0]
    if saved is None:
        raise ValueError("--policy agent needs --run DIR")
    trained = saved.task()
    if task.observation_names != trained.observation_names or task.action_space() != trained.action_space():
        raise ValueError("--set changes the observations or actions that the agent learned with")
    return saved.agent


def _check(args: Namespace) -> int:
    from ..golden.recording import check

    if given := _given(args, *RECORDING_OPTIONS):
        raise ValueError(f"--{next(iter(given))} is for golden record; check takes everything from the file")
    failed = False
    for path in args.files:
        found = check(path)
        print(f"{path}: {found or 'ok'}")
        failed |= found is not None
    return int(failed)
