"""`python -m qdesk.experiments` is the `qdesk` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
