"""The settings of `dqn`."""

from pydantic import Field

from ..model_free import ModelFreeSettings
from ..settings import Chance, Layers, Rounds


class DQNSettings(ModelFreeSettings):
    rounds: Rounds = 20
    stock: bool = Field(
        default=False, description="SB3's DQN as it comes, on one lane; only timesteps and rounds then apply"
    )
    lanes: int = Field(default=256, ge=1, le=65_536, description="episodes played side by side")
    hidden: Layers = (64, 64)
    batch: int = Field(default=512, ge=1, le=65_536, description="steps in an update, one each vector step")
    learning_rate: float = Field(default=0.01, gt=0, le=1, description="Adam's, which falls to zero")
    buffer: int = Field(default=400_000, ge=1, le=20_000_000, description="steps kept for replay")
    target_every: int = Field(default=10, ge=1, description="updates between copies to the target network")
    exploitation: Chance = Field(
        default=0.7, description="1 - epsilon, the chance of acting greedily after a fifth of the training"
    )
    double: bool = Field(
        default=False, description="the network picks the next action, and its target values it"
    )
    duelling: bool = Field(default=False, description="the last layer learns V and each advantage apart")
