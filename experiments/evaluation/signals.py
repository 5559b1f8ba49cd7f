"""An evaluation's signals in words."""

from collections import defaultdict

from .results import Evaluation, Signal

_SUBJECTS = {"direction": "where the price goes", "size": "how far it moves", "volume": "volume"}


def leak_warnings(result: Evaluation) -> list[str]:
    """A sentence for each signal that gives away the future."""
    return [
        f"Warning: {signal['leak']}." for signal in result.get("signals", {}).values() if "leak" in signal
    ]


def signal_lines(result: Evaluation) -> list[str]:
    """What the training span shows of the signals, with a line for those of which it shows the same."""
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for name, signal in result.get("signals", {}).items():
        renamed = signal["observed_as"] not in (None, name)
        alike[_finding(signal)].append(f"{name!r} (as {signal['observed_as']})" if renamed else repr(name))
    return [f"Signals that {finding}: {', '.join(names)}." for finding, names in alike.items()]


def _finding(signal: Signal) -> str:
    if signal["observed_as"] is None:
        return "go into the PCA"
    if not signal["tells"]:
        return "add nothing beyond chance on the training span"
    subjects = " and ".join(_SUBJECTS[subject] for subject in signal["tells"])
    return f"predict {subjects} on the training span"
