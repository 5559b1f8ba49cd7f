"""Measure the tables of docs/results afresh, and write them into their pages.

    python scripts/results.py [PAGE ...]

A table stands between a comment that holds its command and `<!-- end -->`. Commands that read real files need
QDESK_DATA. Every page together takes hours, and times mean something only on an idle machine.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "docs" / "results"
TABLE = re.compile(r"^<!-- python (?P<command>.+?) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def measured(command: str) -> str:
    """A command's output between its two comments."""
    arguments = [os.path.expandvars(argument) for argument in shlex.split(command)]
    output = subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True)
    return f"<!-- python {command} -->\n\n{output.strip()}\n\n<!-- end -->"


def refresh(page: Path) -> None:
    """Each table is saved as soon as it is measured."""
    for table in TABLE.finditer(page.read_text("utf-8")):
        command = table["command"]
        if "$QDESK_DATA" in command and not os.environ.get("QDESK_DATA"):
            print(f"{page.name}: QDESK_DATA is not set, so this is left as it was: {command}")
            continue
        print(f"{page.name}: {command}", flush=True)
        fresh = measured(command)
        page.write_text(page.read_text("utf-8").replace(table[0], fresh), "utf-8")


if __name__ == "__main__":
    names = sorted(page.stem for page in PAGES.glob("*.md"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help=f"any of {', '.join(names)}; by default all")
    chosen = parser.parse_args().pages or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no such page: {', '.join(sorted(unknown))}")
    for name in chosen:
        refresh(PAGES / f"{name}.md")
