"""A named problem of the bench."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...envs import Hedging, Liquidation
from ...storage.envelope import Document


@dataclass(frozen=True)
class BenchProblem:
    """A task on a simulated market.

    Attributes:
        name: its row in the table.
        description: what it poses, in a few words.
        env: the env's `id` and keywords, as in a run's config.
        features: the `[features]` table of a run's config, if agents see a fitted market state.
    """

    name: str
    description: str
    env: Mapping[str, object]
    features: Mapping[str, object] | None = None

    def config(self) -> Document:
        """The tables of a run's config that pose the problem, which `train` takes as they are."""
        return {"env": dict(self.env), "features": False if self.features is None else dict(self.features)}


def hedging(name: str, description: str, **env: object) -> BenchProblem:
    """A hedging problem, at 10 bp unless `cost_rate` is given."""
    return BenchProblem(f"hedging-{name}", description, {"id": Hedging.id, "cost_rate": 0.001} | env)


def liquidation(
    name: str, description: str, features: Mapping[str, object] | None = None, **env: object
) -> BenchProblem:
    """A liquidation problem, which is Almgren and Chriss's example except for the keywords given."""
    return BenchProblem(f"liquidation-{name}", description, {"id": Liquidation.id} | env, features)
