import json
import re
import sys

import pytest

from qdesk.envs import Hedging
from qdesk.envs.liquidation import task as liquidation
from qdesk.envs.markets import GeometricBrownian
from qdesk.experiments import load
from qdesk.experiments.cli import main

SELL, HEDGE = "qdesk/Liquidation-v0", "qdesk/Hedging-v0"


@pytest.fixture
def qdesk(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line):
        status = main(line.split())
        return status, "".join(capsys.readouterr())

    return call


@pytest.fixture
def edit(tmp_path):
    """Change g.json in place, and give its content."""

    def apply(change=lambda document: None):
        document = json.loads((tmp_path / "g.json").read_text())
        change(document)
        (tmp_path / "g.json").write_text(json.dumps(document))
        return document

    return apply


def scale(monkeypatch, owner, method, column, factor=1.001):
    original = getattr(owner, method)

    def scaled(*args, **keywords):
        tape = original(*args, **keywords)
        return tape | {column: tape[column] * factor}

    monkeypatch.setattr(owner, method, scaled)


@pytest.mark.parametrize(
    ("name", "cost", "default"),
    [
        (HEDGE, "cost_rate", 0.01),
        (SELL, "half_spread", 0.0625),
        (SELL, "temporary_impact", 2.5e-6),
        (SELL, "permanent_impact", 2.5e-7),
    ],
)
def test_a_cost_changed_by_a_thousandth_fails_as_changed_rules(qdesk, edit, name, cost, default):
    assert (
        qdesk(f"golden record g.json --env {name} --set env.{cost}={default} --set reward_scale=1e3")[0] == 0
    )
    assert qdesk("golden check g.json") == (0, "g.json: ok\n")
    first = edit(lambda document: document["env"].update({cost: default * 1.001}))["episodes"][0]["rewards"][
        0
    ]
    status, text = qdesk("golden check g.json")
    assert status == 1
    assert f"episode 0, step 0: reward was {first!r}, now " in text
    assert "The rules changed" in text and "paths changed" not in text


def test_a_changed_cost_fails_where_every_reward_is_zero(qdesk, edit):
    no_tail = "--set env.objective.kind=cvar --set env.objective.centre=1000"
    assert qdesk(f"golden record g.json --env {HEDGE} {no_tail}")[0] == 0
    episodes = edit(lambda document: document["env"].update(cost_rate=0.01001))["episodes"]
    assert not any(reward for episode in episodes for reward in episode["rewards"])
    status, text = qdesk("golden check g.json")
    assert status == 1 and f"episode 0, step 19: cost was {episodes[0]['cost']!r}, now " in text


def test_changed_marks_and_changed_action_levels_are_rules(qdesk, monkeypatch):
    qdesk(f"golden record hedge.json --env {HEDGE}"), qdesk(f"golden record sell.json --env {SELL}")
    scale(monkeypatch, Hedging, "derive", "liability")
    monkeypatch.setattr(liquidation, "PACES", (0, 1))
    status, text = qdesk("golden check hedge.json sell.json")
    assert (status, text.count("The rules changed:")) == (1, 2)
    assert re.search(r"sell.json: episode 0, step 0: the recorded action \d+ is refused", text)


def test_changed_paths_are_told_from_changed_rules(qdesk, edit, monkeypatch):
    qdesk(f"golden record g.json --env {HEDGE}")
    edit(lambda document: document["versions"].update(numpy="1.0"))
    scale(monkeypatch, GeometricBrownian, "sample", "price", [[1]] * 7 + [[1.001]] * 14)
    status, text = qdesk("golden check g.json")
    assert status == 1
    assert "episode 0, step 6: reward was" in text
    assert "The market's paths changed: episode 0, step 7: price was" in text
    assert "The rules are the same" in text and "Version of numpy was 1.0, now" in text
    scale(monkeypatch, Hedging, "derive", "liability")
    assert "The rules changed too" in qdesk("golden check g.json")[1]


@pytest.mark.parametrize(("error", "status"), [(1e-12, 0), (1e-7, 1)])
def test_the_first_difference_past_the_tolerance_is_named(qdesk, edit, error, status):
    def nudge(document):
        for episode, step in [(1, 4), (1, 9), (2, 0)]:
            document["episodes"][episode]["rewards"][step] += error

    qdesk(f"golden record g.json --env {HEDGE} --policy classical")
    edit(nudge)
    found, text = qdesk("golden check g.json")
    assert (found, "episode 1, step 4:" in text) == (status, bool(status))


@pytest.mark.parametrize("preset", ["hedging", "liquidation-history --set features=false"])
def test_a_runs_file_holds_its_agents_actions_and_outlives_it(qdesk, edit, tmp_path, preset):
    quick = "--agent td --set agent.timesteps=5000 --set agent.rounds=1 --set episodes=50 --set env.steps=5"
    assert qdesk(f"train {preset} {quick} --out run")[0] == 0
    assert qdesk("golden record g.json --run run --seed 5 --episodes 2")[0] == 0
    run, episode = load("run"), edit()["episodes"][0]
    env = run.make()
    obs, _ = env.reset(seed=5)
    for action, recorded in zip(episode["actions"], episode["rewards"], strict=True):
        assert action == run.agent.predict(obs)[0]
        obs, reward, *_ = env.step(action)
        assert reward == recorded
    assert episode["tape"]["price"] != edit()["episodes"][1]["tape"]["price"]
    status, text = qdesk("golden record h.json --run run --set env.action_type=continuous")
    assert status == 2 and "that the agent learned with" in text
    (tmp_path / "run").rename(tmp_path / "gone")
    assert qdesk("golden check g.json")[0] == 0


def test_a_file_is_replaced_only_when_asked(qdesk, edit):
    qdesk(f"golden record g.json --env {SELL} --seed 1")
    first = edit()
    status, text = qdesk(f"golden record g.json --env {SELL}")
    assert (status, "--overwrite" in text, edit()) == (2, True, first)
    assert qdesk(f"golden record g.json --env {SELL} --overwrite")[0] == 0
    assert [episode["seed"] for episode in edit()["episodes"]] == [0, 1, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check missing.json", "no golden file at missing.json"),
        ("check g.json --seed 0", "--seed is for golden record"),
        ("record g.json", "--env ID or --run DIR"),
        ("record g.json --run nowhere", "not a run folder"),
        ("record g.json --env qdesk/Hedging", "did you mean 'qdesk/Hedging-v0'"),
        (f"record g.json --env {HEDGE} --set env.step=3", "did you mean 'steps'"),
        (f"record g.json --env {HEDGE} --episodes 0", "episodes must be"),
        (f"record g.json --env {HEDGE} --seed -1", "seed must be"),
        (f"record g.json --env {HEDGE} --policy agent", "needs --run"),
        (f"record g.json --env {HEDGE} --policy classical --set action_type=continuous", "discrete"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(qdesk, tmp_path, line, message):
    status, text = qdesk(f"golden {line}")
    assert status == 2 and message in text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=2), "upgrade qdesk"),
        (lambda d: d.update(format="qdesk-run"), "not a qdesk-golden file"),
        (lambda d: d.update(episodes=[]), "episodes"),
        (lambda d: d.update(tolerance=float("inf")), "tolerance"),
        (lambda d: d.pop("env"), "check it with pytest"),
        (lambda d: d["env"].update(steps=-1), "steps"),
        (lambda d: d["env"].update(id="this:qdesk/Hedging-v0"), "unknown env id"),
        (lambda d: d["episodes"][0]["rewards"].pop(), "20 actions but 19 rewards"),
        (lambda d: d["episodes"][0].update(rewards=[float("nan")] * 20), "finite"),
        (lambda d: d["episodes"][0].update(actions=[1.5] * 20), "not an action"),
        (lambda d: (d.update(replayed=True), d["episodes"][1].pop("tape")), "needs a tape"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_imports_nothing(qdesk, edit, damage, message):
    qdesk(f"golden record g.json --env {HEDGE}")
    edit(damage)
    status, text = qdesk("golden check g.json")
    assert status == 2 and "g.json" in text and message in text
    assert "this" not in sys.modules


def test_a_cut_file_is_refused(qdesk, tmp_path):
    (tmp_path / "g.json").write_text('{"format": "qdesk-golden", "vers')
    status, text = qdesk("golden check g.json")
    assert status == 2 and "g.json is damaged" in text
