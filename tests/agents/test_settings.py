"""Agents' settings, as `help` shows them and as other libraries name them."""

import inspect
import pydoc

import pytest

from qdesk.agents import (
    DQN,
    TD,
    FittedQ,
    MonteCarlo,
)


@pytest.mark.parametrize(
    "learner, name, hint",
    [
        (TD, "alpha", "use 'step_size'"),
        (TD, "learning_rate", "use 'step_size'"),
        (TD, "gamma", "use 'discount'"),
        (MonteCarlo, "epsilon", "use 'exploitation'.*1 - epsilon"),
        (MonteCarlo, "first_visit", "use 'visits'"),
        (DQN, "alpha", "use 'learning_rate'"),
        (DQN, "gamma", "does not discount"),
        (DQN, "buffer_size", "use 'buffer'"),
        (DQN, "total_timesteps", "use 'timesteps'"),
        (FittedQ, "net_arch", "use 'hidden'"),
    ],
)
def test_a_usual_name_gets_a_hint(learner, name, hint):
    with pytest.raises(ValueError, match=f"'{name}'.*{hint}"):
        learner(**{name: 1})


def test_each_of_several_usual_names_gets_its_hint():
    with pytest.raises(ValueError, match=r"step_size.*discount.*exploitation"):
        TD(alpha=0.1, gamma=0.9, epsilon=0.1)


@pytest.mark.parametrize(
    "learner, name, default",
    [(TD, "min_visits", 100), (MonteCarlo, "visits", "first"), (DQN, "rounds", 20), (FittedQ, "batch", 1024)],
)
def test_the_signature_and_help_show_the_settings(learner, name, default):
    parameters = inspect.signature(learner).parameters
    assert parameters[name].default == default and parameters["seed"].default == 0
    assert "settings" not in parameters and f"{name}: " in pydoc.render_doc(learner)
