"""The envelope around every saved fit: plain JSON values under a format name and a version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

VERSION = 1


class UnreadableError(ValueError):
    """A saved fit is damaged, of another kind, or from another version."""


def seal(kind: str, **fields: Any) -> dict[str, Any]:
    """`fields` under the header that `unseal` checks, with arrays as lists."""
    plain = {k: v.tolist() if isinstance(v, np.ndarray | np.generic) else v for k, v in fields.items()}
    return {"format": f"qdesk.{kind}", "version": VERSION, **plain}


@contextmanager
def unseal(kind: str, saved: Any) -> Iterator[None]:
    """Check the header, and report a missing or misshapen field read in the block as damage."""
    if not isinstance(saved, dict) or saved.get("format") != f"qdesk.{kind}":
        raise UnreadableError(f"this is not a saved {kind}")
    if saved.get("version") != VERSION:
        raise UnreadableError(
            f"the saved {kind} has version {saved.get('version')!r:.20} and this qdesk reads version "
            f"{VERSION}; upgrade qdesk or fit it again"
        )
    try:
        yield
    except UnreadableError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise UnreadableError(f"the saved {kind} is damaged ({error!r:.80}); fit it again") from None


def numbers(saved: dict[str, Any], key: str, *shape: int, positive: bool = False) -> np.ndarray:
    """Inside `unseal`, the finite array saved under `key`. A size of -1 in `shape` stands for any."""
    values = np.asarray_chkfinite(saved[key], dtype=float)
    if not values.size or values.shape != values.reshape(shape).shape or (positive and values.min() <= 0):
        raise ValueError(key)
    return values


def strings(saved: dict[str, Any], key: str) -> list[str]:
    """Inside `unseal`, the list of texts saved under `key`."""
    if not isinstance(saved[key], list) or not all(isinstance(text, str) for text in saved[key]):
        raise ValueError(key)
    return saved[key]
