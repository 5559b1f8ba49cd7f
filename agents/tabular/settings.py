"""The tabular agents' settings, and the plan that fills in those left out."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from pydantic import Field

from ...envs.core.bins import Bins
from ..model_free import ModelFreeSettings
from ..settings import Chance


class TabularSettings(ModelFreeSettings):
    """The settings of `td`. One left as None depends on the env: see defaults.py."""

    lanes: int | None = Field(default=None, ge=1, le=262_144, description="episodes played side by side")
    discount: Chance | None = Field(default=None, description="gamma; 1 on qdesk's envs, and 0.99 on others")
    exploitation: tuple[Chance, Chance] | None = Field(
        default=None, description="1 - epsilon, the chance of acting greedily, at the start and at the end"
    )
    reach: int | None = Field(
        default=None, ge=1, description="exploration narrows to so many actions either side of the greedy one"
    )
    step_size: float | None = Field(default=None, gt=0, le=1, description="a constant alpha")
    memory: float | None = Field(
        default=None, ge=1, description="without step_size, alpha = memory / (memory - 1 + visits)"
    )
    initial_value: float = Field(default=0, description="the Q of an action not yet tried")
    bins: dict[str, int | Bins] = Field(
        default_factory=dict, description="by observation, a count or {count, low, high, root}"
    )
    min_visits: int = Field(default=100, ge=1, description="a state with fewer visits counts as seldom seen")


class MonteCarloSettings(TabularSettings):
    visits: Literal["first", "every"] = Field(
        default="first", description="which of an episode's visits to a state and action count"
    )


@dataclass(frozen=True)
class Plan:
    """How a table is trained: the settings of the same names, with none left to the env.

    `position_bins`, `signal_bins` and `cost_bins` are default counts, where the task's own do not suit.
    `starts_wide` says whether exploration takes in every action at first, before it narrows to `reach`.
    """

    timesteps: int
    exploitation: tuple[float, float]
    memory: float
    reach: int | None = None
    position_bins: int | None = None
    signal_bins: int | None = None
    cost_bins: int | None = None
    starts_wide: bool = True
    lanes: int = 4096
    discount: float = 1.0
    step_size: float | None = None

    def overridden(self, settings: TabularSettings) -> "Plan":
        """This plan with the settings that were given in place of its own."""
        own = {field.name for field in fields(self)}
        return replace(self, **{name: value for name, value in settings if name in own and value is not None})
