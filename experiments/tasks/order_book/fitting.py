"""From a run's `[data]` to its `BookPast`."""

import hashlib
from dataclasses import replace

from ....agents.streams import TUNING, stream
from ....envs import make_task
from ....envs.order_book import OrderBook
from ....preprocessing.books.keywords import BookKeywords
from ....preprocessing.books.read import Book, read_book
from ....storage.output import file_sha256
from ...features.settings import FeatureConfig
from ...features.state import FittedState, fit_state
from . import book_state
from .choosing import COUNTS, Trial
from .past import BookPast, SavedBook
from .replays import Episode
from .settings import BookData, BookRecipe
from .spans import as_table


def read(data: BookData | None) -> Book:
    """The book that a `[data]` table names."""
    if data is None or data.file is None:
        raise ValueError("this run needs an order book: pass --data with a file or a folder of days")
    return read_book(data.file, **data.model_dump(include=set(BookKeywords.model_fields)))


def fit(recipe: BookRecipe) -> BookPast:
    """Read and split the days, and fit the state on the training span."""
    past = _unfitted(recipe)
    config = recipe.features
    if config is None:
        return past
    past.plain_market("training")  # a span with no episodes is refused as that, and not for too few rows
    scores = None
    if config.regimes == "validation":
        state, scores = _validated_state(past, config)
    else:
        indicators = book_state.indicators_of(past.spans["training"], past.env)
        state = fit_state(config, book_state.training_rows(indicators, config))
    record = past.record.model_copy(update={"state": state.to_dict(), "regime_scores": scores})
    return replace(past, record=record)


def _unfitted(recipe: BookRecipe) -> BookPast:
    book = read(recipe.data)
    assert recipe.data is not None
    table, days = as_table(book.days)
    hashes = "".join(file_sha256(path) for path in book.files)
    record = SavedBook(
        days=days,
        split=recipe.data.split,
        tick=book.tick,
        lot=book.lot,
        left_out=book.left_out,
        data_sha256=hashlib.sha256(hashes.encode()).hexdigest(),
    )
    return BookPast(recipe, recipe.env | Episode.of(recipe.env).model_dump(), table, record)


def _validated_state(past: BookPast, config: FeatureConfig) -> tuple[FittedState, dict[str, float]]:
    """The state whose count of regimes costs least on validation, and the cost of each count."""
    training = past.plain_market("training")
    validation = past.plain_market("validation")
    trained = book_state.indicators_of(training.days, past.env)
    validated = book_state.indicators_of(validation.days, past.env)
    rows = book_state.training_rows(trained, config)

    # Mean cost decides, since a table has no room for the cost so far that other objectives need.
    env = {name: value for name, value in past.env.items() if name not in ("objective", "risk_aversion")}
    task = make_task(env.pop("id"), **env | {"market": training, "action_type": "discrete"})
    assert isinstance(task, OrderBook)
    trial = Trial(task, stream(past.recipe.seed, TUNING, 1))

    states = {}
    scores = {}
    distinct = len(rows.drop_duplicates())
    for count in (count for count in COUNTS if count <= distinct):
        state = states[count] = fit_state(config.model_copy(update={"regimes": count}), rows)
        scores[count] = trial.score(
            count,
            training.with_features(book_state.features_of(trained, state)),
            validation.with_features(book_state.features_of(validated, state)),
        )
    best = min(scores, key=scores.__getitem__)
    return states[best], {str(count): score for count, score in scores.items()}
