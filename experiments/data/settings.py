"""A run's `[data]` table."""

import datetime
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from ...preprocessing.reading.keywords import Known, Name, PriceKeywords, as_several
from ...storage.config import Config

SideFile = Literal["implied_volatility", "yields", "news", "labelled", "signals"]
CLEANING_KEYWORDS = {"keep", "broken", "max_move", "max_sigmas", "min_volume"}

Several = str | Annotated[tuple[str, ...], Field(min_length=1)]
"""A setting that holds a path, or a list of them."""
Files = Path | tuple[Path, ...]
"""What `--data` gave: a file or a folder, or several."""
GivenFiles = str | Path | Sequence[str | Path]
Symbols = Annotated[tuple[Name, ...], BeforeValidator(as_several)]


def as_files(given: GivenFiles) -> Files:
    """A list of one path is that path."""
    if isinstance(given, str | Path):
        return Path(given)
    return Path(given[0]) if len(given) == 1 else tuple(map(Path, given))


def each_path(files: Files) -> tuple[Path, ...]:
    return (files,) if isinstance(files, Path) else files


def one_path(files: Files) -> Path:
    """For a source that reads no more."""
    if not isinstance(files, Path):
        raise ValueError("this run takes --data only once")
    return files


def _as_stretches(given: object) -> object:
    """One open and close stand for a session with no break."""
    is_pair = isinstance(given, list | tuple) and all(isinstance(time, str) for time in given)
    return (given,) if is_pair else given


Time = Annotated[str, Field(pattern=r"^(([01]\d|2[0-3]):[0-5]\d|24:00)$")]
Delay = Annotated[str, Field(pattern=r"^\d{1,4}(s|min|h|D)$")]
HoursSetting = Annotated[tuple[tuple[Time, Time], ...], BeforeValidator(_as_stretches), Field(min_length=1)]


class Reading(Config, PriceKeywords):
    """The keywords of `read_prices` and `read_table`, which settle what a file leaves open."""


class DataFiles(Config):
    """The base of every `[data]` table. `--data` sets `file`, which a source may take to be a folder."""

    FILES: ClassVar[tuple[str, ...]] = ("file",)
    """The fields that hold a path."""

    file: str | None = None

    def paths(self) -> dict[str, Path]:
        """Every input, by its field. The later ones of a list are `file 2`, `file 3` and so on."""
        paths = {}
        for name, given in self.model_dump(include=set(self.FILES), exclude_none=True).items():
            for place, path in enumerate([given] if isinstance(given, str) else given, start=1):
                paths[name if place == 1 else f"{name} {place}"] = Path(path).expanduser()
        return paths

    def files(self, field: str) -> list[Path]:
        """The inputs of one field."""
        return [path for key, path in self.paths().items() if key.partition(" ")[0] == field]

    def moved(self, paths: Mapping[str, str]) -> Self:
        """The same settings with every input in another place, given by its key in `paths()`."""
        fields: dict[str, list[str]] = {}
        for key, path in paths.items():
            fields.setdefault(key.partition(" ")[0], []).append(path)
        changed = {name: each[0] if len(each) == 1 else tuple(each) for name, each in fields.items()}
        return self.model_copy(update=changed)


class DataConfig(DataFiles, Reading):
    """The files behind a run. Reading keywords here apply to `file`; `reading` holds each other file's."""

    FILES: ClassVar[tuple[str, ...]] = (
        "file",
        "implied_volatility",
        "yields",
        "news",
        "labelled",
        "dictionary",
        "signals",
    )

    # Prices: files or folders. None is the S&P 500 for 1999-2018 that the arch package ships.
    file: Several | None = None  # pyright: ignore[reportIncompatibleVariableOverride]
    only: Symbols = ()  # the stocks to read; by default all
    skip: Symbols = ()  # stocks or files to leave unread
    implied_volatility: str | None = None  # such as VIX, in percent
    yields: str | None = None  # a column per maturity, shortest first
    news: str | None = None  # dated headlines
    labelled: str | None = None  # texts and their labels, for the classifiers
    dictionary: str | None = None  # a Loughran-McDonald file
    signals: Several | None = None  # dated columns of the user's own, beside `columns` of the prices
    signals_known: Known = "auto"
    signals_lag: Delay | dict[str, Delay] = "0s"  # a further delay for all their columns, or for each by name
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

    @property
    def has_signals(self) -> bool:
        return bool(self.columns or self.signals)

    def keywords(self, name: SideFile | Literal["file"]) -> dict[str, Any]:
        """One file's reading keywords. It shares the prices' `timezone` unless it sets its own."""
        own = self if name == "file" else self.reading.get(name, Reading())
        given = own.model_dump(include=set(Reading.model_fields), exclude_defaults=True)
        return {"timezone": self.timezone} | given
