from types import SimpleNamespace

from qdesk.experiments.reports.scores import cost_and_risk


def row(objective, mean, std):
    return {"objective": objective, "mean": mean, "std": std, "mean_low": None, "mean_high": None}


def test_only_a_policy_that_would_flatten_the_figure_is_off_its_scale():
    sample = SimpleNamespace(costs={"agent": [], "delta": []}, textbook="delta", best_baseline=None)
    policies = {
        "agent": row(2, mean=1.0, std=1.0),
        "delta": row(9, mean=2.0, std=2.0),
        "between": row(7, mean=1.5, std=1.5),
        "reckless": row(50, mean=1.5, std=20.0),
    }
    panel = cost_and_risk(sample, {"policies": policies})
    _, drawn = panel.figure.axes[0].get_legend_handles_labels()
    assert drawn == ["agent", "delta", "between"]
    assert "Off the scale: reckless" in panel.caption
