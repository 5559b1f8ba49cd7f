"""The report's figures of what the agent does: its paths, its policy, and how regimes change them."""

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...envs.core.tape import Array
from ..features import pictures as feature_pictures
from ..features.pictures import BLUE, GREY, ORANGE
from .sample import Sample
from .scores import INK, SIZE, Panel, canvas, colour, finish

LEVELS = 41
SPANS = {"training": "train", "validation": "val.", "test": "test"}


def inventory_paths(sample: Sample) -> Panel:
    figure, (axes,) = canvas()
    own = sample.positions("agent")
    low, high = np.quantile(own, [0.05, 0.95], axis=1)
    axes.fill_between(range(len(own)), low, high, color=BLUE, alpha=0.15, linewidth=0)
    if "twap" not in sample.costs:
        axes.plot([0, len(own) - 1], [own[0, 0], 0], ":", color=GREY, label="twap")
    for name in sample.costs:
        line, width = ("-", 2.4) if name == "agent" else ("--", 1.3)
        mean = sample.positions(name).mean(axis=1)
        axes.plot(mean, line, color=colour(sample, name), linewidth=width, label=name)
    axes.set(xlabel="trades made", ylabel=f"shares left to {sample.task.config.side}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = "Each policy's mean path. The shading holds 90% of the agent's paths."
    return finish(figure, "Inventory against Almgren-Chriss", caption)


def holdings(sample: Sample) -> Panel:
    figure, panels = canvas(2)
    task, delta = sample.task, sample.column("delta")
    steps = np.arange(task.clock.steps + 1)
    # The band's edges are where it takes the lowest and the highest position.
    low, high = (
        np.array([sample.rules["band"](sample.tape, t, held)[0] for t in steps[:-1]])
        for held in (np.full((task.instruments, sample.count), limit) for limit in task.limits[0])
    )
    own, options = sample.positions("agent")[1:], sample.option_delta(traded=True)
    order = np.argsort(sample.tape["price"][-1] / sample.tape["price"][0])
    for axes, k in zip(panels, order[[sample.count * 4 // 5, sample.count // 5]], strict=True):
        shade = {"color": ORANGE, "alpha": 0.2, "linewidth": 0}
        axes.stairs(high[:, k], steps, baseline=low[:, k], fill=True, label="no-trade band", **shade)
        axes.stairs(delta[:, k], steps, baseline=None, color=INK, linewidth=1, label="delta")
        axes.stairs((own + options)[:, k], steps, baseline=None, color=BLUE, linewidth=2, label="agent")
        axes.use_sticky_edges = False
        axes.set_ylabel("shares held")
    panels[-1].set_xlabel("step")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = "Two held-out episodes, at the 80th and the 20th percentile of the price's return. "
    caption += "The band is the classical one, tuned on training episodes."
    caption += " The agent's line includes the delta of its hedge options." * (task.instruments > 1)
    return finish(figure, "Holdings against delta", caption)


def pace_map(sample: Sample) -> Panel:
    """The share of what is left that the agent trades, by step and inventory."""
    figure, (axes,) = canvas()
    task, last = sample.task, max(sample.task.clock.steps - 2, 0)
    steps = np.linspace(0, last, min(last + 1, 20)).round().astype(int)
    edges = np.linspace(0, task.config.shares, 21)
    left = (edges[1:] + edges[:-1]) / 2
    shares = np.array([-sample.trades(t, left, 100).mean(axis=1) / left for t in steps]).T
    times = np.r_[-0.5, (steps[1:] + steps[:-1]) / 2, last + 0.5]
    mesh = axes.pcolormesh(times, edges, shares, cmap="YlGnBu", vmin=0, rasterized=True)
    figure.colorbar(mesh, label="share of it traded", format=PercentFormatter(1))
    path = sample.positions("agent").mean(axis=1)[: last + 1]
    axes.plot(path, ".-", color=ORANGE, markersize=4, label="the agent's mean path")
    axes.set(xlabel="step", ylabel=f"shares left to {task.config.side}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    caption = "How much of what is left the agent trades, averaged over market states. "
    return finish(figure, "Policy map", caption + "Far from its path it has had little practice.")


def trade_map(sample: Sample) -> Panel | None:
    """The agent's trade at one step, by its position and by delta or the market's first observed column."""
    task = sample.task
    name = "delta" if sample.hedging else next(iter(getattr(task.market, "observed", ())), None)
    if name is None:
        return None
    figure, (axes,) = canvas()
    t, episodes = task.clock.steps // (2 if sample.hedging else 4), 800
    state = (sample.column(name) - sample.option_delta())[t, :episodes]
    held, (low, high) = sample.positions("agent")[t, :episodes], task.limits[0]
    if sample.hedging:  # a book's limits can lie far beyond any position that matters
        used = np.quantile(np.r_[held, state], [0.005, 0.995])
        low, high = np.clip(used + np.array([-1, 1]) * max(np.ptp(used) / 4, (high - low) / 50), low, high)
    positions = np.linspace(low, high, LEVELS)
    edges, trades = _binned(state, sample.trades(t, positions, episodes))
    rungs = np.clip(np.r_[positions, np.inf] - (positions[1] - positions[0]) / 2, low, high)
    if sample.hedging:
        reach = np.abs(trades).max() or 1
        mesh = axes.pcolormesh(edges, rungs, trades, cmap="RdBu", vmin=-reach, vmax=reach, rasterized=True)
        axes.plot(edges, edges, color=INK, linewidth=1, label="holding = delta", scaley=False)
        caption = (
            f"The agent's mean trade at step {t}: blue buys, red sells, and white is its own no-trade band."
        )
    else:
        mesh = axes.pcolormesh(edges, rungs, -trades, cmap="YlGnBu", vmin=0, rasterized=True)
        caption = f"The agent's mean trade at step {t}, by what is left and by the market's {name}."
    figure.colorbar(mesh, label="shares bought" if sample.hedging else "shares traded")
    some = np.linspace(0, len(state) - 1, 150).astype(int)
    dots = {"color": "black", "markersize": 2, "alpha": 0.5, "scalex": False}
    axes.plot(state[some], held[some], ".", label="states that it reached", **dots)
    axes.set_xlabel(name + ", net of hedge options" * (task.instruments > 1))
    axes.set_ylabel(
        "shares held before the trade" if sample.hedging else f"shares left to {task.config.side}"
    )
    axes.set(xlim=edges[[0, -1]], ylim=(low, high))
    return finish(figure, "Policy map" if sample.hedging else f"Policy map by {name}", caption)


def _binned(state: Array, values: Array) -> tuple[Array, Array]:
    """Edges of bins of about equal counts over the state's bulk, and each row's mean within them."""
    cuts = np.linspace(0.005, 0.995, int(np.clip(len(state) // 8, 2, 30)))
    edges = np.unique(np.quantile(state, cuts, method="nearest"))
    if len(edges) < 2:
        edges = edges[0] + np.array([-0.05, 0.05])
    member = np.searchsorted(edges[1:-1], state, "right")[:, None] == np.arange(len(edges) - 1)
    return edges, values @ member / member.sum(axis=0)


def regime_trading(sample: Sample) -> Panel | None:
    name = next((name for name in ("regime", "true_regime") if name in sample.tape), None)
    if name is None:
        return None
    figure, (axes,) = canvas()
    regime = sample.column(name).astype(int)
    seen, width = np.unique(regime), 0.8 / len(sample.costs)
    for k, policy in enumerate(sample.costs):
        traded = np.abs(np.diff(sample.positions(policy), axis=0))
        places = np.arange(len(seen)) - 0.4 + width * (k + 0.5)
        means = [traded[regime == each].mean() for each in seen]
        axes.bar(places, means, 0.9 * width, color=colour(sample, policy), label=policy)
    axes.set_xticks(range(len(seen)), [f"{each}\n{np.mean(regime == each):.0%}" for each in seen])
    axes.set(xlabel="regime, and its share of the decisions", ylabel="mean shares traded in a step")
    caption = (
        "Regimes that K-means finds in what the agent sees."
        if name == "regime"
        else "The market's hidden regimes; 1 is stress."
    )
    if name == "regime" and "true_regime" in sample.tape:
        stress = (
            f"{sample.column('true_regime')[regime == each].mean():.0%} of regime {each}" for each in seen
        )
        caption += f" The market is truly under stress in {', '.join(stress)}."
    return finish(figure, "Trading by regime", caption)


def regime_history(sample: Sample) -> Panel | None:
    table, fitted = sample.run.problem.table, sample.run.problem.fitted
    if table is None or "regime" not in table:
        return None
    starts = {SPANS[name]: table.index.to_list()[rows[0]] for name, rows in fitted["spans"].items()}
    figure = feature_pictures.regimes(table["price"], table["regime"], starts)
    figure.suptitle("")
    figure.set_size_inches(SIZE)
    figure.axes[0].set_rasterization_zorder(1.5)
    figure.legends.clear()
    caption = "Regimes are fitted on the training span alone, then applied to validation and test."
    return finish(figure, "Price by regime", caption)
