"""`qdesk report`: a run as one self-contained HTML page."""

import json
from pathlib import Path

from ...storage.envelope import Document
from ..evaluation.by_stock import cells_by_stock
from ..evaluation.formatting import interval, scale_of
from ..evaluation.results import Evaluation
from ..evaluation.stored import is_current
from ..evaluation.table import y_in_words
from ..evaluation.verdict import findings, qualifications
from ..figures.canvas import Panel
from ..figures.regimes import regime_history, regime_profiles, regime_trading
from ..figures.sample import Sample
from ..rows import AGENT
from ..runs.contest import evaluate
from ..runs.folder import write_report
from ..runs.run import Run, load
from ..sources.protocol import Past
from ..sweeps.plan import dotted
from ..tasks.registry import kit_for
from . import scores
from .rendering import house_style, render
from .sample import sample_of
from .signals import signal_panels


def report(folder: str | Path) -> Path:
    """Write the page into a run folder, and return its path."""
    run = load(folder)
    result = run.metrics
    if result is None or not is_current(result):
        result = evaluate(run)
    with house_style():
        page = evaluation_page(
            result,
            name=Path(folder).resolve().name,
            description=run.config.description,
            findings=findings(result),
            sections=sections(run, result),
            settings=run_settings(run),
        )
    return write_report(Path(folder), page)


def evaluation_page(
    result: Evaluation,
    *,
    name: str,
    description: str,
    findings: list[str],
    sections: dict[str, list[Panel]],
    settings: Document,
    label: str = AGENT,
) -> bytes:
    """The page of any evaluation: its verdict, its table, figures and settings.

    Args:
        result: the scores.
        name: the page's title.
        description: a line under it.
        findings: the sentences that it leads with.
        sections: the figures, by heading.
        settings: tables of plain data.
        label: what the table calls the row `agent`.
    """
    return render(
        "page.html",
        name=name,
        description=description,
        result=result,
        label=label,
        counts=kit_for(result["env"]).columns.counts,
        y_in_words=y_in_words(result),
        findings=findings,
        qualifications=qualifications(result),
        stocks=cells_by_stock(result),
        sections=sections,
        settings=_as_text(settings),
        scale=scale_of(result),
        interval=interval,
    )


def sections(run: Run, result: Evaluation) -> dict[str, list[Panel]]:
    """The figures that apply to a run, by heading."""
    sample = sample_of(run, result)
    return sections_of(sample, result, scores.learning_curve(sample, run), run.problem.past)


def sections_of(
    sample: Sample, result: Evaluation, curve: Panel | None = None, past: Past | None = None
) -> dict[str, list[Panel]]:
    """The figures of any policy, by heading, with its learning `curve` and its history if it has them."""
    how_well = [
        scores.gaps(sample, result),
        curve,
        scores.distributions(sample, result),
        scores.cost_and_risk(sample, result),
    ]
    regimes = regime_profiles(past) or regime_trading(sample)
    what = [
        *kit_for(sample.task).figures(sample),
        *signal_panels(sample, result),
        regimes,
        regime_history(past),
    ]
    return {
        "How well it did": [panel for panel in how_well if panel],
        "What it does": [panel for panel in what if panel],
    }


def run_settings(run: Run) -> Document:
    """The env, agent and data. A page gets passed around, so files go by name alone."""
    config = run.config
    past = run.problem.past
    tables: Document = {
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
        features = config.features.model_dump(mode="json", exclude_defaults=True)
        if (model := Path(config.features.embeddings or "")).is_absolute():
            features["embeddings"] = model.name
        tables["features"] = features or True
    return tables


def _as_text(tables: Document) -> dict[str, str]:
    """Each setting by its dotted key."""
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in dotted(tables).items()
        if value is not None
    }
