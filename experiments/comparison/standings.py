"""Everyone's play on the same episodes, as evaluations in which any one of them is the agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ...envs.core.tape import Array
from ..evaluation.lineup import Lineup
from ..evaluation.results import Evaluation
from ..evaluation.scoring import Played, score
from ..evaluation.verdict import findings
from ..rows import AGENT
from .ground import UNTUNED, Ground
from .players import Player

OTHER_AGENT = "other agent"
"""What a policy named `agent` is called on the page of another, where that word means the page's subject."""


@dataclass(frozen=True)
class Standings:
    """`players` are the user's policies, and `rivals` the baselines, the optimum and any bound."""

    ground: Ground
    lineup: Lineup
    players: dict[str, Player]
    rivals: dict[str, Played]
    groups: Array | None
    notes: list[str]

    @cached_property
    def everyone(self) -> dict[str, Played]:
        return {name: player.played[AGENT] for name, player in self.players.items()} | self.rivals

    @cached_property
    def against_rivals(self) -> dict[str, Evaluation]:
        """Each player's evaluation as a run would have it, by its name."""
        results = {}
        for name, player in self.players.items():
            result = self.judge(name, player.played | self.rivals)
            if player.learned is not None:
                result["learned"] = player.learned
            if player.unvisited is not None:
                result["unvisited"] = player.unvisited
            results[name] = result
        return results

    @property
    def best_baseline(self) -> str | None:
        return next(iter(self.against_rivals.values())).get("best_baseline")

    def against_everyone(self, name: str) -> Evaluation:
        """A player's evaluation with a row for each other player too. Those never count as baselines."""
        others = {}
        for other in self.players:
            if other != name:
                others[OTHER_AGENT if other == AGENT else other] = self.everyone[other]
        result = self.against_rivals[name].copy()
        result["policies"] = (
            result["policies"] | self.judge(name, {AGENT: self.everyone[name]} | others)["policies"]
        )
        return result

    def judge(self, name: str, played: Mapping[str, Played]) -> Evaluation:
        """The scores of `played`, whose row `agent` is the policy called `name`."""
        task = self.ground.view.task
        lineup = self.lineup
        scores = score(task, played, optimum=lineup.optimum, hindsight=lineup.hindsight, groups=self.groups)
        result: Evaluation = {"env": task.id, "agent": name, **self.ground.about, **scores}
        if self.notes:
            result["notes"] = [*result.get("notes", ()), *self.notes]
        return result

    def findings(self) -> list[str]:
        """How each player stands against the best baseline and the optimum."""
        lines = [UNTUNED] if self.ground.tuned is None else []
        for name, result in self.against_rivals.items():
            lines += [f"{name}: {line}" for line in findings(result)]
        return lines
