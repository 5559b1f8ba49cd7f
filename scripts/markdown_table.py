"""How every script prints a table of results."""

from collections.abc import Iterable, Sequence

Row = Sequence[object]


def print_table(rows: Iterable[Row]) -> None:
    """Print Markdown, a row as soon as it is known. The first row is the header."""
    for number, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
    print()
