"""How a table shows a task's own measures, which `Task.measures` gives for each episode."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Count(NamedTuple):
    """A measure that is shown as the number of episodes in which it is not zero."""

    title: str
    warning: str
    """What went wrong in those episodes: the start of a sentence."""


class Percentage(NamedTuple):
    """Gives Y as a percentage of the measure `base`, wherever the task gives the measure `when`."""

    base: str
    when: str
    words: str


class Yardstick(NamedTuple):
    """The baseline `rule`, which a desk would use anyway, wherever the task gives the measure `risk`.

    The agent's trading cost and risk are each set beside the rule's, apart from the luck of prices.
    """

    rule: str
    words: str
    risk: str


@dataclass(frozen=True)
class Columns:
    """Every measure's mean is in the JSON; these are the ones that are printed.

    Attributes:
        titles: a column's title, by the name of a measure that is not in currency.
        counts: by the name of the measure.
        y_unit: None leaves Y in currency.
        timing_apart: whether, on history, trading cost and the luck of prices are also judged apart.
        premium: the measure of what the desk was paid at the start, which `cost` is net of. Added to the
            objective, it gives the indifference price.
        yardstick: a baseline that the verdict speaks of even where it is not the best.
    """

    titles: Mapping[str, str] = field(default_factory=dict)
    counts: Mapping[str, Count] = field(default_factory=dict)
    y_unit: Percentage | None = None
    timing_apart: bool = False
    premium: str | None = None
    yardstick: Yardstick | None = None

    def y_percentage(self, measures: Mapping[str, object]) -> Percentage | None:
        """Y's unit for a policy with these measures, if it is not currency."""
        return self.y_unit if self.y_unit and self.y_unit.when in measures else None
