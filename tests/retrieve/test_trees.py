import lightgbm
import numpy as np
import pytest

from semmem.retrieve.trees import PARTS
from training import boosting

pytestmark = pytest.mark.extras


def test_the_shipped_evaluator_agrees_with_lightgbm_and_credits_the_right_part(monkeypatch):
    rng = np.random.default_rng(0)
    table = rng.random((3, 4000)).astype(np.float32)
    labels = table[0] * table[1] + rng.normal(0, 0.05, 4000) > 0.4
    names, boosters = ["meaning.a", "keywords.b", "names.noise"], []
    train = lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *a: boosters.append(train(*a)) or boosters[0])
    trees = boosting.fit(names, table, labels, np.ones(4000), np.zeros(4000), 30, 0.2)

    leaves = trees.leaves(dict(zip(names, table, strict=True)), 4000)
    total, parts = trees.total(leaves, np.ones(len(PARTS))), trees.parts(leaves)
    assert np.ptp(total - boosters[0].predict(table.T, raw_score=True)) < 1e-3
    assert np.allclose(parts.sum(axis=1) + trees.bias, total, atol=1e-3)
    spread = dict(zip(PARTS, parts.std(axis=0), strict=True))
    assert min(spread["meaning"], spread["keywords"]) > 10 * spread["names"]
