"""The `options` of a reset."""

from collections.abc import Collection, Mapping


def refuse_unknown_options(options: Mapping[str, object] | None, known: Collection[str] = ()) -> None:
    """An option that changed nothing would leave its user with the wrong episode, so it is an error."""
    for name in options or ():
        if name not in known:
            raise ValueError(f"reset() has no option {name!r}; give settings to gym.make or gym.make_vec")
