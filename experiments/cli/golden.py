"""`qdesk golden`. Nothing heavy is imported until the command runs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

_RECORDING = ("env", "run", "set", "policy", "seed", "episodes", "overwrite")


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    sub = command(
        "golden",
        lambda args: _record(args) if args.action == "record" else _check(args),
        "record an env's rewards in a file, or check them against one",
        "env.cost_rate=0.005",
    )
    sub.add_argument("action", choices=["record", "check"])
    sub.add_argument("files", type=Path, nargs="+", metavar="FILE", help="check takes several")
    source = sub.add_mutually_exclusive_group()
    source.add_argument("--env", metavar="ID", help="record this env, such as qdesk/Hedging-v0")
    source.add_argument("--run", type=Path, metavar="DIR", help="record this run's env")
    sub.add_argument(
        "--policy", choices=["random", "classical", "agent"], help="default: agent with --run, else random"
    )
    sub.add_argument("--seed", type=int, metavar="N", help="of the first episode (default: 0)")
    sub.add_argument("--episodes", type=int, metavar="N", help="default: 3")
    sub.add_argument("--overwrite", action="store_true", default=None, help="replace FILE")


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) not in (None, [])}


def _record(args: Namespace) -> int:
    from ...envs import SingleEnv
    from ..golden.recording import record
    from ..golden.tasks import build
    from ..runs.config import merge, nested
    from ..runs.run import load

    path, *others = args.files
    if others or not (args.env or args.run):
        raise ValueError("golden record takes one FILE, and --env ID or --run DIR")
    if path.exists() and not args.overwrite:
        raise ValueError(f"{path} exists; add --overwrite to replace it")
    settings = nested({key.removeprefix("env."): value for key, value in args.set})
    run = load(args.run) if args.run else None
    if run:
        changed = {key: merge(run.problem.fitted["env"].get(key), value) for key, value in settings.items()}
        env = SingleEnv(run.problem.task().replace(**changed))
    else:
        env = build(settings | {"id": args.env})
    name = args.policy or ("agent" if run else "random")
    golden = record(env, _policy(name, env.task, run), **_given(args, "seed", "episodes"))
    if golden.env is None:
        raise ValueError("this env cannot be rebuilt from a file alone; pin it with the pytest fixture")
    golden.model_copy(update={"policy": name}).write(path)
    print(f"{path}: recorded {len(golden.episodes)} episodes of {env.task.clock.steps} steps")
    return 0


def _policy(name: str, task: Any, run: Any) -> Any:
    if name == "classical":
        if not task.discrete:
            raise ValueError("--policy classical needs --set env.action_type=discrete")
        return lambda obs: task.classical_action(obs[None])[0]
    if name == "agent":
        if run is None:
            raise ValueError("--policy agent needs --run DIR")
        trained = run.task()
        if (task.observation_names, task.action_space()) != (
            trained.observation_names,
            trained.action_space(),
        ):
            raise ValueError("--set changes the observations or actions that the agent learned with")
        return run.agent
    return None


def _check(args: Namespace) -> int:
    from ..golden.recording import check

    if given := _given(args, *_RECORDING):
        raise ValueError(f"--{next(iter(given))} is for golden record; check takes everything from the file")
    failed = False
    for path in args.files:
        found = check(path)
        print(f"{path}: {found or 'ok'}")
        failed |= found is not None
    return int(failed)
