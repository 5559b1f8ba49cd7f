"""Train an agent and compare it with the baselines."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_data, add_set, overrides, shows_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="PRESET|FILE.toml", help="with --resume, a run folder will do")
    parser.add_argument(
        "--agent", metavar="KIND", help="mc, td, dqn, fitted-q, pathwise, ppo, sac, or one that you --import"
    )
    add_data(parser, "a price file to train and test on")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument(
        "--twin", action="store_true", help="also train without the features, and say whether they help"
    )
    parser.add_argument("--tensorboard", metavar="DIR", help="also log the learning curve there")
    add_set(parser, "env.steps=60")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: runs/NAME)")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    either.add_argument("--overwrite", action="store_true", help="replace the run in the folder")


def run(args: Namespace) -> None:
    from ..evaluation.verdict import table
    from ..runs.config import read_config
    from ..runs.folder import holds_run
    from ..runs.training import config_to_resume, train

    named = Path(args.config)
    if args.resume and holds_run(named):
        source = config_to_resume(named).to_dict()
        out = args.out or named
    else:
        source = args.config
        out = args.out or Path("runs") / named.stem
    options = {"agent": args.agent, "seed": args.seed, "data.file": args.data}
    options["agent.tensorboard"] = args.tensorboard
    options["twin"] = args.twin or None
    config = read_config(source, overrides(args, options))
    try:
        trained = train(config, out, overwrite=args.overwrite, resume=args.resume, progress=shows_progress())
    except KeyboardInterrupt:
        print(
            f"qdesk: stopped; to go on from the last checkpoint: qdesk train {out} --resume", file=sys.stderr
        )
        raise

    best = trained.agent.log[trained.agent.best_round]
    last = trained.agent.log[-1]
    scores = "".join(f", {name} {best[name]:,.6g}" for name in ("training", "validation") if name in best)
    assert trained.metrics is not None
    print(table(trained.metrics))
    print(f"Trained in {last['seconds']:.1f} s; kept round {best['round']} of {last['round']}{scores}.")
    print(f"Saved in {out}")
