"""`qdesk report`: a run as one self-contained HTML page."""

import base64
import io
import json
from functools import partial
from pathlib import Path

import jinja2
from matplotlib import style
from matplotlib.figure import Figure

from ..evaluation.formatting import interval, number, scale_of
from ..evaluation.results import Evaluation
from ..evaluation.stored import is_current
from ..evaluation.table import y_in_words
from ..evaluation.verdict import findings, qualifications
from ..figures.canvas import STYLE, Panel
from ..figures.regimes import regime_history, regime_trading
from ..runs.contest import evaluate
from ..runs.folder import write_report
from ..runs.run import Run, load
from ..sweeps.plan import dotted
from . import scores
from .sample import sample_of


def report(folder: str | Path) -> Path:
    """Write the page into a run folder, and return its path."""
    run = load(folder)
    result = run.metrics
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
            counts=run.problem.kit.columns.counts,
            y_in_words=y_in_words(result),
            findings=findings(result),
            qualifications=qualifications(result),
            sections=sections(run, result),
            settings=_settings(run),
            interval=partial(interval, scale=scale),
        )
    return write_report(Path(folder), page.encode(errors="replace"))


def sections(run: Run, result: Evaluation) -> dict[str, list[Panel]]:
    """The figures that apply to a run, by heading."""
    sample = sample_of(run, result)
    how_well = [
        scores.gaps(sample, result),
        scores.learning_curve(sample, run),
        scores.distributions(sample, result),
        scores.cost_and_risk(sample, result),
    ]
    what = [*run.problem.kit.figures(sample), regime_trading(sample), regime_history(run.problem.past)]
    return {
        "How well it did": [panel for panel in how_well if panel],
        "What it does": [panel for panel in what if panel],
    }


def _picture(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=160, metadata=dict.fromkeys(["Date", "Creator"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"


def _settings(run: Run) -> dict[str, str]:
    """The env, agent and data as dotted keys. A page gets passed around, so files go by name alone."""
    config = run.config
    past = run.problem.past
    tables = {
        "seed": config.seed,
        "env": run.problem.fitted.env,
        config.agent: run.agent.settings.model_dump(mode="json"),
    }
    if config.data and past:
        files = {name: path.name for name, path in config.data.paths().items()}
        given = config.data.model_dump(mode="json", exclude_defaults=True)
        tables["data"] = given | files | {"sha256": past.sha256}
        tables["history"] = config.history.model_dump(mode="json", exclude_defaults=True) or None
    if config.features:
        tables["features"] = config.features.model_dump(mode="json", exclude_defaults=True) or True
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in dotted(tables).items()
        if value is not None
    }
