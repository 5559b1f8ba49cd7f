"""The `qdesk` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import json
import sys
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Arguments = argparse.Namespace


def _setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


def _tables(args: Arguments, *allowed: str) -> dict[str, Any]:
    """The `--set` values as nested tables, of which only some may be set."""
    from ..runs.config import nested

    tables = nested(dict(args.set))
    for name, table in tables.items():
        if name not in allowed or not isinstance(table, dict):
            raise ValueError(
                f"--set {name}: this command takes only {' and '.join(f'{each}.KEY' for each in allowed)}"
            )
    return tables


def _train(args: Arguments) -> None:
    from ..evaluation.verdict import table
    from ..runs.config import read_config
    from ..runs.run import RUN, read_problem
    from ..runs.training import train

    source, out = args.config, args.out or Path("runs") / Path(args.config).stem
    if args.resume and (Path(source) / RUN).is_file():
        source, out = read_problem(Path(source)).config.to_dict(), args.out or Path(source)
    flags = {"agent": args.agent, "seed": args.seed, "data.file": args.data}
    config = read_config(
        source, {key: value for key, value in flags.items() if value is not None} | dict(args.set)
    )
    try:
        run = train(config, out, overwrite=args.overwrite, resume=args.resume, progress=sys.stderr.isatty())
    except KeyboardInterrupt:
        print(f"qdesk: stopped; add --resume to go on from the last checkpoint in {out}", file=sys.stderr)
        raise
    best = run.agent.log[run.agent.best_round]
    scores = "".join(f", {name} {best[name]:,.6g}" for name in ("training", "validation") if name in best)
    print(table(run.metrics or {}))
    last = run.agent.log[-1]
    print(f"Trained in {last['seconds']:.1f} s; kept round {best['round']} of {last['round']}{scores}.")
    if not best["round"]:
        print("No round of learning beat the agent's starting policy on validation, so that is the one kept.")
    print(f"Saved in {out}")


def _evaluate(args: Arguments) -> None:
    from ..evaluation.contest import evaluate
    from ..evaluation.verdict import table
    from ..runs.run import load

    run, settings = load(args.run), _tables(args, "data").get("data")
    if args.walk_forward is not None:
        from ..evaluation.walk_forward import walk_forward
        from ..runs.config import read_config

        flags = {
            key: value
            for key, value in {"seed": args.seed, "data.file": args.data}.items()
            if value is not None
        }
        result = walk_forward(
            read_config(run.config.to_dict(), flags | dict(args.set)),
            args.walk_forward,
            progress=sys.stderr.isatty(),
        )
    elif settings and not args.data:
        raise ValueError("--set data.KEY says how to read --data, which is not given")
    else:
        only = tuple(args.policy) or None
        result = evaluate(
            run, data=args.data, settings=settings, episodes=args.episodes, seed=args.seed, policies=only
        )
    print(json.dumps(result, indent=1) if args.json else table(result))


def _act(args: Arguments) -> None:
    from ..runs.act import act
    from ..runs.run import load

    given = {name: getattr(args, name) for name in ("prices", "data", "step", "option_position")}
    answer = act(
        load(args.run),
        args.position,
        settings=_tables(args, "data").get("data"),
        observe=dict(args.observe),
        **given,
    )
    if args.json:
        print(json.dumps(answer, indent=1))
        return
    for prefix, what in (("", "shares"), ("option_", "options")):
        if (trade := answer.get(f"{prefix}trade")) is not None:
            order = (
                f"{'buy' if trade > 0 else 'sell'} {abs(trade):,.7g} {what}"
                if abs(trade) > 1e-6
                else f"trade no {what}"
            )
            held = answer[f"{prefix}position"]
            print(f"Step {answer['step']} of {answer['steps']}: {order}, to hold {held:,.7g}.")
    for note in answer["notes"]:
        print(f"Data: {note}.")


def _features(args: Arguments) -> None:
    from ..features.report import write_features

    print(
        write_features(
            args.file, args.out or Path(f"{args.file.stem}-features"), _tables(args, "data", "features")
        )
    )


def _report(args: Arguments) -> None:
    from ..reports.page import report

    print(f"Wrote {report(args.run)}")


def _sweep(args: Arguments) -> None:
    from ..sweeps.summary import describe
    from ..sweeps.sweep import WINNER, sweep

    out = args.out or Path("runs") / args.file.stem
    result = sweep(args.file, out, workers=args.workers, ray=args.ray, progress=sys.stderr.isatty())
    print(json.dumps(result, indent=1) if args.json else f"{describe(result)}\n\nSaved in {out / WINNER}")


def _presets(args: Arguments) -> None:
    from ..presets import PRESETS, descriptions

    if args.name:
        print(PRESETS[args.name].read_text("utf-8"), end="")
    else:
        print("\n".join(f"{name:21}{text}" for name, text in descriptions().items()))


def _parser() -> argparse.ArgumentParser:
    from ..presets import PRESETS
    from . import golden as golden_command

    parser = argparse.ArgumentParser(
        prog="qdesk", description="Reinforcement learning for selling a block and hedging a derivative."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, handler: Callable[[Arguments], int | None], about: str, sets: str = ""
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        sub.set_defaults(handler=handler)
        if sets:
            sub.add_argument(
                "--set",
                type=_setting,
                action="append",
                default=[],
                metavar="KEY=VALUE",
                help=f"a setting, such as {sets}",
            )
        return sub

    sub = command("train", _train, "train an agent and compare it with the baselines", "env.steps=60")
    sub.add_argument("config", metavar="PRESET|FILE.toml", help="with --resume, a run folder will do")
    sub.add_argument("--agent", metavar="mc|td|dqn|fitted-q")
    sub.add_argument("--data", metavar="FILE", help="a price file to train and test on")
    sub.add_argument("--seed", type=int, metavar="N")
    sub.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: runs/NAME)")
    either = sub.add_mutually_exclusive_group()
    either.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    either.add_argument("--overwrite", action="store_true", help="replace the run in the folder")

    sub = command("evaluate", _evaluate, "score a saved run on held-out episodes", "data.dayfirst=true")
    sub.add_argument("run", type=Path, metavar="DIR")
    sub.add_argument("--data", metavar="FILE", help="new prices, with the features as fitted")
    sub.add_argument("--episodes", type=int, metavar="N")
    sub.add_argument("--seed", type=int, metavar="N")
    sub.add_argument(
        "--policy", action="append", default=[], metavar="NAME", help="score only this policy; repeatable"
    )
    sub.add_argument(
        "--walk-forward", type=int, metavar="FOLDS", help="refit features and agent in each fold"
    )
    sub.add_argument("--json", action="store_true")

    sub = command("act", _act, "give the trade for a position and the latest prices", "data.dayfirst=true")
    sub.add_argument("run", type=Path, metavar="DIR")
    sub.add_argument("--position", type=float, required=True, metavar="SHARES", help="the shares held now")
    sub.add_argument("--option-position", type=float, default=0.0, metavar="OPTIONS")
    sub.add_argument(
        "--prices", type=float, nargs="+", metavar="PRICE", help="one per step, from the episode's start"
    )
    sub.add_argument("--data", metavar="FILE", help="a price file that ends now")
    sub.add_argument("--step", type=int, metavar="N", help="with daily --data: steps since the episode began")
    sub.add_argument(
        "--observe",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="what prices cannot tell",
    )
    sub.add_argument("--json", action="store_true")

    sub = command(
        "features",
        _features,
        "write a price file's features, cleaning report and pictures",
        "features.regimes=3",
    )
    sub.add_argument("file", type=Path, metavar="FILE")
    sub.add_argument("--out", type=Path, metavar="DIR", help="default: NAME-features")

    sub = command("report", _report, "write a run's report, as one HTML page in its folder")
    sub.add_argument("run", type=Path, metavar="DIR")

    sub = command("sweep", _sweep, "train a grid of settings and seeds, pick on validation, test the winner")
    sub.add_argument("file", type=Path, metavar="FILE.toml")
    sub.add_argument("--out", type=Path, metavar="DIR", help="the sweep's folder (default: runs/NAME)")
    sub.add_argument("--workers", type=int, metavar="N", help="trials at once (default: one for each core)")
    sub.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT, or auto")
    sub.add_argument("--json", action="store_true")

    golden_command.add_commands(command)

    sub = command("presets", _presets, "list the presets, or print one as TOML")
    sub.add_argument("name", nargs="?", choices=list(PRESETS), metavar="NAME")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for a failed check."""
    args = _parser().parse_args(argv)
    try:
        return args.handler(args) or 0
    except BrokenPipeError:
        return 0
    except (ValueError, OSError, MemoryError) as error:
        print(f"qdesk: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
