"""`compare`: play anyone's policies beside the tuned baselines and the optimum."""

from collections.abc import Collection, Mapping

from ...agents.streams import TEST, stream
from ...envs.policies import PolicyLike
from ...envs.rollout import Episodes
from ..evaluation.lineup import line_up
from ..evaluation.scoring import play_all
from ..rows import AGENT, NOT_BASELINES
from ..runs.contest import check_episodes, episode_count, groups_of
from .ground import Ground, ground_of
from .players import play_one
from .result import Comparison
from .standings import OTHER_AGENT, Standings

EPISODES = 10_000


def compare(
    env: object,
    policies: Mapping[str, PolicyLike],
    *,
    episodes: int | None = None,
    seed: int = 0,
    training: object = None,
) -> Comparison:
    """Score policies beside the tuned baselines and any optimum, all on the same episodes.

    Args:
        env: a qdesk env (single, vector or SB3's, with or without wrappers), its id or its task; or a run,
            whose agent then joins the table and whose test span is played. It is left as it is.
        policies: by name, each an object with `predict`, a function from `(episodes, observations)` to an
            action for each, or a rule `(tape, t, held) -> target`.
        episodes: how many to play. By default 10,000 simulated ones, or all of a replay's.
        seed: picks the simulated paths: those that are scored and, apart from them, those that tune.
        training: the same env over other paths, on which to tune the baselines. A replay needs it for that.
    """
    if not isinstance(policies, Mapping) or not policies:
        raise ValueError('give one or more policies by name, such as {"mine": policy}')
    if seed < 0:
        raise ValueError(f"seed must be from 0 up, not {seed}")
    check_episodes(episodes)
    ground = ground_of(env, training, seed)
    count, note = episode_count(ground.view.task, episodes, EPISODES)
    paths = stream(seed, TEST)
    held_out = Episodes(ground.view.task, count, paths)
    lineup = line_up(held_out.task, {}, ground.tuned or {})
    _check_names(policies, lineup.policies, ground)

    entered = dict(policies)
    if ground.run:
        entered[AGENT] = ground.run.agent
    players = {}
    for name, policy in entered.items():
        try:
            players[name] = play_one(policy, ground.view, count, paths)
        except ValueError as error:
            raise ValueError(f"policy {name!r}: {error}") from error
    rivals = play_all(held_out, lineup.policies)
    standings = Standings(ground, lineup, players, rivals, groups_of(held_out), [note] if note else [])
    return Comparison(standings, seed)


def _check_names(names: Collection[object], rivals: Collection[str], ground: Ground) -> None:
    taken = {*rivals, *NOT_BASELINES, OTHER_AGENT}
    if not ground.run:
        taken.remove(AGENT)
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"a policy's name must be some text, not {name!r:.60}")
        if name.strip() in taken:
            raise ValueError(f"{name!r} names one of qdesk's own rows; give your policy another name")
