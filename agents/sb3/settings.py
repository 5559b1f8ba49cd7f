"""The settings of `ppo` and `sac`."""

from pydantic import Field

from ..settings import Chance, Layers, Settings


class ActorSettings(Settings):
    lanes: int | None = Field(
        default=None, ge=1, le=65_536, description="episodes played side by side; by default, what suits them"
    )
    hidden: Layers = (64, 64)
    learning_rate: float = Field(default=0.003, gt=0, le=1, description="Adam's, which falls to zero")


class PPOSettings(ActorSettings):
    batch: int = Field(default=1024, ge=2, le=65_536, description="steps in an update")
    passes: int = Field(default=4, ge=1, le=100, description="over each lot of experience; SB3's n_epochs")
    gae_lambda: Chance = Field(
        default=0.8, description="0 trusts the critic after one step, and 1 never does"
    )
    clip_range: float = Field(
        default=0.2, gt=0, le=1, description="how far an action's odds may move at once"
    )


class SACSettings(ActorSettings):
    batch: int = Field(default=256, ge=1, le=65_536, description="steps in an update, one each vector step")
    buffer: int = Field(default=400_000, ge=1, le=20_000_000, description="steps kept for replay")
    tau: float | None = Field(
        default=None, gt=0, le=1, description="how far the target critics move in an update; by task"
    )
