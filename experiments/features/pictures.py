"""Pictures of a fitted market state."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#b0b0b0"
REGIME_COLOURS = [
    BLUE,
    ORANGE,
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#f0e442",
    "#882255",
    GREY,
]
MOST_POINTS = 20_000


def scree(shares: np.ndarray, kept: int) -> Figure:
    """Each component's share of the variance, and their running total."""
    figure, (axes,) = _figure(f"The {kept} components kept explain {shares[:kept].sum():.0%} of the variance")
    names = [f"pc{i + 1}" for i in range(len(shares))]
    bars = axes.bar(names, shares, color=[BLUE if i < kept else GREY for i in range(len(shares))])
    axes.bar_label(bars, fmt="{:.0%}", padding=5)
    axes.plot(names, shares.cumsum(), "o-", color=ORANGE, markersize=4, label="running total")
    axes.set(ylim=(0, 1.05), ylabel="share of variance")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="center right", frameon=False)
    return figure


def loadings(table: pd.DataFrame) -> Figure:
    """The weight of each indicator (row) in each component (column)."""
    figure, (axes,) = _figure("What each component is made of")
    axes.imshow(table, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(table.to_numpy()):
        colour = "white" if abs(value) > 0.6 else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(table.shape[1]), table.columns)
    axes.set_yticks(range(table.shape[0]), table.index, parse_math=False)
    axes.spines[:].set_visible(False)
    return figure


def clusters(scores: pd.DataFrame, picks: dict[str, int], used: int) -> Figure:
    """Inertia and silhouette against K, with the K that each criterion picks."""
    figure, panels = _figure(f"How many regimes? The features use {used}", panels=2)
    for axes, (column, criterion) in zip(
        panels, [("inertia", "elbow"), ("silhouette", "silhouette")], strict=True
    ):
        pick = picks[criterion]
        axes.plot(scores[column], "o-", color=BLUE)
        axes.plot(scores[column].loc[[pick]], "o", color=ORANGE, markersize=11)
        axes.set(title=f"The {criterion} picks {pick}", xlabel="K", ylabel=column, xticks=scores.index)
    return figure


def regimes(price: pd.Series, regime: pd.Series, starts: dict[str, pd.Timestamp]) -> Figure:
    """The price coloured by regime, with the start of each span."""
    figure, (axes,) = _figure("Price by regime", width=11)
    every = math.ceil(len(price) / MOST_POINTS)
    price = price.iloc[::every]
    regime = regime.iloc[::every]
    axes.plot(price, color=GREY, linewidth=0.5, zorder=0)
    known = regime.dropna().astype(int)
    # One scatter in time order, so that no regime is painted over the others.
    axes.scatter(known.index, price[known.index], s=4, linewidths=0, c=to_rgba_array(REGIME_COLOURS)[known])
    for number in np.unique(known):
        axes.plot([], [], "o", color=REGIME_COLOURS[number], label=f"regime {number}")
    for name, start in starts.items():
        x = axes.convert_xunits(start)
        axes.axvline(x, color="black", linewidth=0.6, linestyle=":")
        axes.text(x, 1, f" {name}", transform=axes.get_xaxis_transform(), va="top")
    if price.max() > 10 * price.min():
        axes.set_yscale("log")
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set_ylabel("price")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def forecast_curve(curve: pd.DataFrame, size: float) -> Figure:
    """The volatility forecast's training and validation error against its penalty."""
    figure, (axes,) = _figure(f"Volatility forecast: validation picks a penalty of {size:.3g}")
    for column, colour in (("training", BLUE), ("validation", ORANGE)):
        axes.plot(curve[column], "o-", color=colour, label=column)
    axes.axvline(size, color="black", linewidth=0.6, linestyle=":")
    axes.set(xscale="log", xlabel="penalty", ylabel="mean squared error of log volatility")
    axes.legend(frameon=False)
    return figure


def _figure(title: str, panels: int = 1, width: float = 8) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, 4.2), dpi=120, layout="constrained")
    figure.suptitle(title)
    for panel in range(panels):
        figure.add_subplot(1, panels, panel + 1).spines[["top", "right"]].set_visible(False)
    return figure, figure.axes
