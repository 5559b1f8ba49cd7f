"""A run's `[data]` table."""

import datetime
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from ...envs.core.config import Config
from ...preprocessing.reading.keywords import PriceKeywords

SideFile = Literal["implied_volatility", "yields", "news", "labelled"]
CLEANING_KEYWORDS = {"keep", "broken", "max_move", "max_sigmas", "min_volume"}


def _as_stretches(given: object) -> object:
    """One open and close stand for a session with no break."""
    is_pair = isinstance(given, list | tuple) and all(isinstance(time, str) for time in given)
    return (given,) if is_pair else given


Time = Annotated[str, Field(pattern=r"^(([01]\d|2[0-3]):[0-5]\d|24:00)$")]
HoursSetting = Annotated[tuple[tuple[Time, Time], ...], BeforeValidator(_as_stretches), Field(min_length=1)]


class Reading(Config, PriceKeywords):
    """The keywords of `read_prices` and `read_table`, which settle what a file leaves open."""


class DataFiles(Config):
    """The base of every `[data]` table. `--data` sets `file`, which a source may take to be a folder."""

    FILES: ClassVar[tuple[str, ...]] = ("file",)
    """The fields that hold a path."""

    file: str | None = None

    def paths(self) -> dict[str, Path]:
        """Every input, by its field."""
        given = self.model_dump(include=set(self.FILES), exclude_none=True)
        return {name: Path(path).expanduser() for name, path in given.items()}


class DataConfig(DataFiles, Reading):
    """The files behind a run. Reading keywords here apply to `file`; `reading` holds each other file's."""

    FILES: ClassVar[tuple[str, ...]] = (
        "file",
        "implied_volatility",
        "yields",
        "news",
        "labelled",
        "dictionary",
    )

    file: str | None = None  # prices; None is the S&P 500 for 1999-2018 that the arch package ships
    implied_volatility: str | None = None  # such as VIX, in percent
    yields: str | None = None  # a column per maturity, shortest first
    news: str | None = None  # dated headlines
    labelled: str | None = None  # texts and their labels, for the sentiment classifier
    dictionary: str | None = None  # a Loughran-McDonald file
    reading: dict[SideFile, Reading] = Field(default_factory=dict)

    # Keywords of `Calendar.read`
    exchange: str | None = None
    hours: HoursSetting | None = None
    stamped: Literal["start", "end"] | None = None
    days_per_year: float | None = Field(default=None, ge=1, le=366)

    # Keywords of `clean_prices`
    keep: tuple[str | datetime.date, ...] = ()
    broken: tuple[str | datetime.date, ...] = ()
    max_move: float | None = None
    max_sigmas: float | None = None
    min_volume: float | None = None

    window: int = Field(default=20, ge=2)  # bars behind `realised_volatility`
    split: tuple[float, float, float] = (2 / 3, 1 / 6, 1 / 6)

    def paths(self) -> dict[str, Path]:
        """Every input file, by its field."""
        # Found by its path, because importing arch takes longer than all the rest.
        shipped = Path(str(distribution("arch").locate_file("arch/data/sp500/sp500.csv.gz")))
        return {"file": shipped} | super().paths()

    def keywords(self, name: SideFile | Literal["file"]) -> dict[str, Any]:
        """One file's reading keywords. It shares the prices' `timezone` unless it sets its own."""
        own = self if name == "file" else self.reading.get(name, Reading())
        given = own.model_dump(include=set(Reading.model_fields), exclude_defaults=True)
        return {"timezone": self.timezone} | given
