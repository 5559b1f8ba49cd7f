"""Time every feature through every interface, each beside its yardstick in the same run.

    python scripts/benchmark.py [SECTION ...]

Env rates include drawing paths and resets. `presets` and `soak` take long, and run only when named.
"""

import argparse

from benchmarks import agents, commands, cores, envs
from markdown_table import print_table

USUAL = (
    envs.interfaces,
    envs.variations,
    envs.features,
    agents.updates,
    agents.solvers,
    agents.dqn,
    cores.cores,
    commands.commands,
    commands.files,
)
SECTIONS = {section.__name__: section for section in (*USUAL, commands.presets, envs.soak)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    chosen = parser.parse_args().sections or [section.__name__ for section in USUAL]
    if unknown := set(chosen) - SECTIONS.keys():
        parser.error(f"no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    for name in chosen:
        print_table(SECTIONS[name]())
