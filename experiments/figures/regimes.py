"""Figures of the market's regimes, and of how they change the trading."""

import numpy as np

from ..features import pictures
from ..sources.protocol import HasRegimeHistory, HasRegimeProfiles, Past
from .canvas import INK, SIZE, Panel, canvas, colour, finish
from .sample import Sample

SHORT_NAMES = {"training": "train", "validation": "val.", "test": "test"}
STRONG = 2
"""Standard deviations at which a regime's profile has its deepest colour."""
GROUP_WIDTH = 0.8
"""Of one regime's bars together, where regimes are 1 apart."""


def regime_trading(sample: Sample) -> Panel | None:
    """How much each policy trades in each fitted regime, or else in each of the market's own."""
    fitted = "regime" in sample.tape
    if not fitted and "true_regime" not in sample.tape:
        return None
    regime = sample.column("regime" if fitted else "true_regime").astype(int)
    seen = np.unique(regime)

    figure, (axes,) = canvas()
    width = GROUP_WIDTH / len(sample.costs)
    for k, policy in enumerate(sample.costs):
        traded = np.abs(np.diff(sample.positions(policy), axis=0))
        places = np.arange(len(seen)) - GROUP_WIDTH / 2 + width * (k + 0.5)
        means = [traded[regime == each].mean() for each in seen]
        axes.bar(places, means, 0.9 * width, color=colour(sample, policy), label=policy)
    axes.set_xticks(range(len(seen)), [f"{each}\n{np.mean(regime == each):.0%}" for each in seen])
    axes.set(xlabel="regime, and its share of the decisions", ylabel="mean shares traded in a step")

    caption = "The market's hidden regimes; 1 is stress."
    if fitted:
        caption = "Regimes that K-means finds in what the agent sees."
    if fitted and "true_regime" in sample.tape:
        stressed = sample.column("true_regime")
        shares = [f"{stressed[regime == each].mean():.0%} of regime {each}" for each in seen]
        caption += f" The market is truly under stress in {', '.join(shares)}."
    return finish(figure, "Trading by regime", caption)


def regime_profiles(past: Past | None) -> Panel | None:
    profiles = past.regime_profiles() if isinstance(past, HasRegimeProfiles) else None
    if profiles is None or len(profiles) < 2:
        return None
    figure, (axes,) = canvas()
    means = profiles.to_numpy().T
    axes.imshow(means, cmap="RdBu", vmin=-STRONG, vmax=STRONG, aspect="auto")
    for (row, column), mean in np.ndenumerate(means):
        ink = "white" if abs(mean) > STRONG / 2 else INK
        axes.text(column, row, f"{round(mean, 1) + 0:.1f}", ha="center", va="center", color=ink, fontsize=9)
    axes.set_xticks(range(len(profiles)), profiles.index.astype(str))
    axes.set_yticks(range(len(means)), profiles.columns.str.replace("_", " "))
    axes.set(xlabel="regime")
    caption = (
        "Each indicator's mean in each regime on the training span, in standard deviations from the usual."
    )
    return finish(figure, "What each regime is", caption)


def regime_history(past: Past | None) -> Panel | None:
    history = past.regime_history() if isinstance(past, HasRegimeHistory) else None
    if history is None:
        return None
    starts = {SHORT_NAMES[span]: time for span, time in history.starts.items()}
    figure = pictures.regimes(history.price, history.regime, starts)
    figure.suptitle("")
    figure.set_size_inches(SIZE)
    figure.axes[0].set_rasterization_zorder(1.5)  # the shading, and not the line of prices above it
    figure.legends.clear()
    caption = "Regimes are fitted on the training span alone, then applied to validation and test."
    return finish(figure, "Price by regime", caption)
