"""One rollout plays every kind of policy."""

import numpy as np
import pytest

from qdesk.envs import Hedging
from qdesk.envs.rollout import Episodes

TASK = Hedging(action_type="continuous", steps=5)


def delta_action(obs):
    return 2 * obs[:, [TASK.observation_names.index("delta")]] - 1


class Plain:
    def predict(self, obs):
        return delta_action(obs)


class Sampling:
    """Like an SB3 model: it explores unless told not to."""

    def predict(self, obs, state=None, episode_start=None, deterministic=False):
        return delta_action(obs) if deterministic else np.ones((len(obs), 1)), None


@pytest.mark.parametrize("policy", [delta_action, Plain(), Sampling()])
def test_each_kind_of_delta_hedger_scores_as_the_rule_does(policy):
    episodes = Episodes(TASK, 200, seed=0)
    by_rule = episodes.score(lambda tape, t, held: tape["delta"][t])
    assert episodes.score(policy) == pytest.approx(by_rule, rel=1e-5)


@pytest.mark.parametrize("policy", ["delta", lambda obs, t: 0])
def test_anything_else_is_refused(policy):
    with pytest.raises(ValueError, match="a policy has predict"):
        Episodes(TASK, 2, seed=0).score(policy)
