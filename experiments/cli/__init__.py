"""The `qdesk` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

from .program import main

__all__ = ["main"]
