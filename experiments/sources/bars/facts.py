"""How a run's bars become episodes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from ....preprocessing.calendar import Calendar
    from ....preprocessing.hours import Hours


@dataclass(frozen=True)
class Facts:
    """What the training rows settle, kept with the run so that new prices are treated alike.

    Attributes:
        intraday: whether an episode is a session, or else a window of daily or longer bars.
        hours: the part of each session that is an episode.
        spot: the price that every episode starts at; with `real_prices`, the one that impact is stated at.
        calendar: the market's. Runs of format 1 have none, and take stamps as they are.
        in_currency: whether strikes and costs are in the file's currency, and not per `spot`.
        real_prices: whether each episode keeps its own price level.
        proportional_impact: whether impact follows that level.
        daily_volume: for an order, the median shares a day, times `share_scale`.
        profile: for an order within a session, the expected volume of each slice, likewise.
        variance_share: and each slice's expected share of the day's variance.
        typical: with many stocks, the symbol of the one whose scale all are put on.
        real_volumes: whether they keep their own volumes all the same, as the order is so many shares.
        share_scale: the tape's shares for each real share of this stock.
        relative_volatility: this stock's volatility over the typical one's. Impact follows it.
    """

    intraday: bool
    hours: Hours
    spot: float
    calendar: Calendar | None = None
    in_currency: bool = False
    real_prices: bool = False
    proportional_impact: bool = False
    daily_volume: float | None = None
    profile: tuple[float, ...] | None = None
    variance_share: tuple[float, ...] | None = None
    typical: str | None = None
    real_volumes: bool = False
    share_scale: float = 1.0
    relative_volatility: float = 1.0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "hours": [list(stretch) for stretch in self.hours],
            "calendar": self.calendar and self.calendar.to_dict(),
            "profile": self.profile and list(self.profile),
            "variance_share": self.variance_share and list(self.variance_share),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        from ....preprocessing.calendar import Calendar

        facts = cls(**saved)
        return replace(
            facts,
            hours=tuple((opening, closing) for opening, closing in facts.hours),
            calendar=Calendar.from_dict(saved["calendar"]) if facts.calendar else None,
            profile=facts.profile and tuple(facts.profile),
            variance_share=facts.variance_share and tuple(facts.variance_share),
        )


def facts_from_version_1(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had one stretch of hours, no calendar, and every episode rescaled to `spot`."""
    return Facts(**{**saved, "hours": (saved["hours"],)}).to_dict()
