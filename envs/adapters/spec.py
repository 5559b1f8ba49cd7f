"""An env's spec that tells how long its episodes are."""

import dataclasses

from gymnasium.envs.registration import EnvSpec


class _SpecWithLength(EnvSpec):
    """The length is saved only if a `TimeLimit` has changed it: an env rebuilt from the JSON would get a
    limit too, and its last step would then be truncated as well as terminated."""

    steps: int

    def to_json(self) -> str:
        limit = None if self.max_episode_steps == self.steps else self.max_episode_steps
        return EnvSpec.to_json(dataclasses.replace(self, max_episode_steps=limit))


def with_length(spec: EnvSpec, steps: int) -> EnvSpec:
    """A copy whose `max_episode_steps` is `steps`, which wrappers such as `TimeAwareObservation` read."""
    given = {field.name: getattr(spec, field.name) for field in dataclasses.fields(spec) if field.init}
    copy = _SpecWithLength(**given)
    copy.max_episode_steps = steps
    copy.steps = steps
    return copy
