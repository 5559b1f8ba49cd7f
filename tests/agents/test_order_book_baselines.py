import numpy as np
import pytest

from qdesk.agents import baselines, tune_baselines
from qdesk.envs import OrderBook
from qdesk.envs.core.batch import Batch
from qdesk.envs.rollout import Episodes, play

# Cheridito and Weiss's submit-and-leave and TWAP, in ticks against the arrival bid.
PUBLISHED = {
    ("noise", 20): (-0.52, 0.06),
    ("noise", 60): (1.09, 1.40),
    ("tactical", 20): (-0.10, -0.48),
    ("tactical", 60): (3.36, 0.96),
    ("strategic", 20): (1.64, 0.36),
    ("strategic", 60): (2.51, 1.45),
}


@pytest.mark.parametrize(("market", "lots"), PUBLISHED)
def test_cheridito_and_weiss_figures(market, lots):
    """Within sampling error here; scripts/order_book.py plays enough episodes to be within 0.08."""
    task = OrderBook(market=market, lots=lots)
    tape = task.sample(1500, np.random.default_rng(0))
    for name, published in zip(("submit-and-leave", "twap"), PUBLISHED[market, lots], strict=True):
        batch = Batch(task, task.pack(tape))
        cost = play(batch, tape, baselines(task)[name]).cost
        ticks = task.measures(tape, cost, batch.state)["ticks_vs_touch"]
        assert ticks.mean() == pytest.approx(published, abs=0.03 + 3 * ticks.std() / len(ticks) ** 0.5)


def test_tuned_rules_beat_their_untuned_forms_on_other_episodes():
    task = OrderBook(market="tactical", lots=60)
    rules = baselines(task, tune_baselines(Episodes(task, 100, seed=0)))
    test = Episodes(task, 300, seed=1)
    assert test.score(rules["tuned-submit-and-leave"]) < test.score(rules["submit-and-leave"])
    assert test.score(rules["tuned-imbalance"]) < test.score(rules["peg"])
