"""`qdesk report`: a run as one self-contained HTML page."""

import base64
import io
import json
from functools import partial
from pathlib import Path
from typing import cast

import jinja2
from matplotlib import style
from matplotlib.figure import Figure

from ..evaluation.contest import evaluate
from ..evaluation.formatting import interval, number, scale_of
from ..evaluation.results import Evaluation
from ..evaluation.stored import is_current
from ..evaluation.verdict import findings, qualifications
from ..runs.folder import write_report
from ..runs.run import Run, load
from ..sweeps.plan import dotted
from . import behaviour, scores
from .sample import Sample
from .scores import STYLE, Panel


def report(folder: str | Path) -> Path:
    """Write the page into a run folder, and return its path."""
    run = load(folder)
    result = cast(Evaluation | None, run.metrics)
    if result is None or not is_current(result):
        result = evaluate(run)
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    scale = scale_of(result)
    pages.filters |= {"money": partial(number, scale=scale), "number": number, "picture": _picture}
    with style.context(["default", STYLE]):
        page = pages.get_template("page.html").render(
            name=Path(folder).resolve().name,
            run=run,
            result=result,
            findings=findings(result),
            qualifications=qualifications(result),
            sections=sections(run, result),
            settings=_settings(run),
            interval=partial(interval, scale=scale),
        )
    return write_report(Path(folder), page.encode(errors="replace"))


def sections(run: Run, result: Evaluation) -> dict[str, list[Panel]]:
    """The figures that apply to a run, by heading."""
    sample = Sample(run, result)
    paths = [behaviour.holdings] if sample.hedging else [behaviour.inventory_paths, behaviour.pace_map]
    drawings = {
        "How well it did": [scores.gaps, scores.learning_curve, scores.distributions, scores.cost_and_risk],
        "What it does": [*paths, behaviour.trade_map, behaviour.regime_trading, behaviour.regime_history],
    }
    return {title: [panel for draw in each if (panel := draw(sample))] for title, each in drawings.items()}


def _picture(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=160, metadata=dict.fromkeys(["Date", "Creator"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"


def _settings(run: Run) -> dict[str, str]:
    """The env, agent and data as dotted keys. A page gets passed around, so files go by name alone."""
    config = run.config
    fitted = run.problem.fitted
    tables = {
        "seed": config.seed,
        "env": fitted["env"],
        config.agent: run.agent.settings.model_dump(mode="json"),
    }
    if config.data:
        files = {name: path.name for name, path in config.data.paths().items()}
        given = config.data.model_dump(mode="json", exclude_defaults=True)
        tables["data"] = given | files | {"sha256": fitted["data_sha256"]}
        tables["history"] = config.history.model_dump(mode="json", exclude_defaults=True) or None
    if config.features:
        tables["features"] = config.features.model_dump(mode="json", exclude_defaults=True) or True
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in dotted(tables).items()
        if value is not None
    }
