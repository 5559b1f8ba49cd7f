"""Observations to table rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ..envs.core.bins import Bins, signed_root
from ..envs.core.compiled import kernel
from ..envs.core.tape import Array
from ..storage.config import unknown

BLEND = "blend"
"""The name of a weighted sum of the observations, which a state may hold in place of its parts."""


class Discretiser:
    """Maps `(rows, observations)` to state numbers.

    Args:
        names: of the observations, in order.
        bins: a `Bins`, or its fields, by name. An observation with none is not part of the state.
        blend: the weight of each observation in `BLEND`, if `bins` names that.
    """

    def __init__(
        self,
        names: Sequence[str],
        bins: Mapping[str, Bins | Mapping[str, Any]],
        blend: Sequence[float] | None = None,
    ) -> None:
        self._width = len(names)
        self._blend = None if blend is None else np.array(blend, np.float32).reshape(len(names))
        if blend is not None:
            names = [*names, BLEND]
        self.bins = {name: Bins.model_validate(bins[name]) for name in names if name in bins}
        self.states = math.prod(each.count for each in self.bins.values())
        cuts = [(names.index(name), each.count, *each.ends(), each.root) for name, each in self.bins.items()]
        self._cuts = np.array(cuts, _CUT)

    def __call__(self, obs: Array) -> Array:
        if obs.ndim != 2 or obs.shape[1] != self._width:
            raise ValueError(
                f"expected rows of {self._width} observations, not an array of shape {obs.shape}"
            )
        columns = np.ascontiguousarray(obs.T, np.float32)
        if self._blend is not None:
            columns = np.vstack([columns, self._blend @ columns])
        states = np.zeros(len(obs), np.int32)
        _number_states(columns, self._cuts, states)
        return states

    def centres(self) -> dict[str, Array]:
        """The middle of every state's bins, `(states,)` by observation name."""
        mesh = np.meshgrid(*(each.centres() for each in self.bins.values()), indexing="ij")
        return {name: axis.ravel() for name, axis in zip(self.bins, mesh, strict=True)}

    def middles(self) -> Array:
        """An observation in the middle of every state, `(states, observations)`; 0 where it has no bins."""
        obs = np.zeros((self.states, self._width + 1), np.float32)
        obs[:, self._cuts["column"]] = np.transpose([*self.centres().values()])
        if self._blend is not None:
            obs[:, :-1] += obs[:, -1:] * self._blend / (self._blend @ self._blend)
        return obs[:, :-1].copy()


_CUT = np.dtype(
    [("column", np.int32), ("count", np.int32), ("low", float), ("high", float), ("root", bool)], align=True
)
"""One observation's `Bins`, as the kernel reads them."""


@kernel
def _number_states(obs: Array, cuts: Array, states: Array) -> None:
    """Read each observation's bin as one more digit of the state's number."""
    for k in range(len(cuts)):
        values = obs[cuts[k]["column"]]
        count = cuts[k]["count"]
        low = cuts[k]["low"]
        root = cuts[k]["root"]
        per_unit = count / (cuts[k]["high"] - low)
        last = count - 1.0
        for row in range(states.size):
            value = signed_root(values[row]) if root else values[row]
            place = (value - low) * per_unit
            place = place if place > 0 else 0.0  # also catches NaN
            place = place if place < last else last
            states[row] = states[row] * count + np.int32(place)


RANGE_BINS = 16
"""For an observation of which only the range is known."""
UNBOUNDED = 1e30
"""Envs give float32's largest number, as well as infinity, for no bound."""
OUTLIERS = 0.005
"""The share of a sample that is left beyond each end of its range."""


def space_bins(space: spaces.Space[Any], names: Sequence[str]) -> dict[str, Bins]:
    """Default bins for a discrete or bounded observation space, whose numbers have these `names`."""
    return {name: bins for name, bins in zip(names, _listed_bins(space), strict=True) if bins}


def _listed_bins(space: spaces.Space[Any]) -> list[Bins | None]:
    if isinstance(space, spaces.Discrete):
        return [Bins.whole(int(space.n), int(space.start))]
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        return [bins for part in space for bins in _listed_bins(part)]
    if isinstance(space, spaces.MultiBinary):
        return [Bins.whole(2)] * math.prod(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        ranges = zip(space.nvec.flat, space.start.flat, strict=True)
        return [Bins.whole(int(count), int(start)) for count, start in ranges]
    if isinstance(space, spaces.Box):
        ends = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        return [_range_bins(low, high) for low, high in ends]
    raise ValueError(f"a table needs a discrete or bounded observation, not {space}")


def _range_bins(low: float, high: float, count: int = RANGE_BINS) -> Bins | None:
    return Bins(count=count, low=low, high=high) if 0 < high - low < UNBOUNDED else None


def sample_bins(values: Array, count: int = RANGE_BINS) -> Bins:
    """Bins over the range of a sample of one observation. A constant is left out of the state."""
    low, high = np.quantile(values, [OUTLIERS, 1 - OUTLIERS]).tolist()
    return _range_bins(low, high, count) or Bins.whole(1)


def choose_bins(
    names: Sequence[str], default: Mapping[str, Bins], given: Mapping[str, int | Bins]
) -> dict[str, Bins]:
    """The bins that make up the state.

    Args:
        names: of the observations.
        default: bins by name.
        given: the user's, which take their place. A bare count keeps the default range.
    """
    chosen = dict(default)
    for name, each in given.items():
        if name not in names:
            raise ValueError(unknown("observation in bins", name, list(names)))
        if isinstance(each, Bins):
            chosen[name] = each
        elif each == 1:
            chosen[name] = Bins.whole(1)
        elif name in default:
            chosen[name] = Bins(count=each, **default[name].model_dump(exclude={"count"}))
    if unbounded := [name for name in names if name not in chosen]:
        raise ValueError(f"observations {unbounded} are unbounded; give each a count, low and high in bins")
    used = {name: each for name, each in chosen.items() if each.count > 1}
    return used or {names[0]: chosen[names[0]]}  # a table of one state still needs a label
