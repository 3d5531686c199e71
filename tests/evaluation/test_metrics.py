import numpy as np
import pytest

from zoo.evaluation import retrieval
from zoo.evaluation.classes import match_classes
from zoo.evaluation.classification import compare, wilson_interval
from zoo.evaluation.probe import draw_shots, fit_probe


def test_wilson_interval_has_the_textbook_values():
    assert wilson_interval(8, 10) == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert wilson_interval(4, 4) == pytest.approx([0.5101, 1], abs=1e-4)


def test_a_hand_worked_table_of_logits():
    logits = np.float32([[6, 5, 4, 3, 2, 1]] * 3 + [[0] * 6])
    summary = compare([logits[:3], logits[3:]], np.array([0, 4, 5, 5]), "abcdef", False).summary()
    assert (summary["accuracy"], summary["top5_accuracy"]) == (0.25, 0.5)
    assert summary["per_class_accuracy"] == {"a": 1, "e": 0, "f": 0}
    assert summary["confusion"][5] == [2, 0, 0, 0, 0, 0]
    assert summary["loss"] == pytest.approx((3 * 0.45619 + 4 + 5 + np.log(6)) / 4, abs=1e-4)


def test_names_match_exactly_then_loosely_but_never_ambiguously():
    known, aliases = ["Cardigan", "cardigan", "sea lion"], [["n1"], ["n2"], ["n3", "2"]]
    names = ["cardigan", "CARDIGAN", "Sea_Lion", "n1", "2", "cat"]
    assert match_classes(names, known, aliases).tolist() == [1, -1, 2, 0, 2, -1]


@pytest.mark.parametrize("block", [2**24, 8])
def test_recall_with_one_two_and_five_captions_an_image(block, monkeypatch):
    monkeypatch.setattr(retrieval, "SCORES_A_BLOCK", block)
    scores = np.float32(
        [
            [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.0, 0.0],  # Its one caption comes sixth.
            [0.0, 0.1, 0.9, 0.0, 0.0, 0.0, 0.0, 0.0],  # Its second caption comes first.
            [0.9, 0.0, 0.0, 0.0, 0.0, 0.0, 0.1, 0.8],  # Its best caption comes second.
        ]
    )
    pairs = np.stack([[0, 1, 1, 2, 2, 2, 2, 2], np.arange(8)], axis=1)
    recalls = retrieval.recalls(np.eye(3, dtype=np.float32), scores.T, pairs)
    assert [recalls[f"image_to_text_recall@{k}"] for k in (1, 5, 10)] == [1 / 3, 2 / 3, 1]
    assert [recalls[f"text_to_image_recall@{k}"] for k in (1, 5, 10)] == [3 / 8, 1, 1]


@pytest.mark.parametrize("value", [1.0, np.nan])
def test_collapsed_embeddings_score_nothing(value):
    same, pairs = np.full((20, 4), value, np.float32), np.stack([np.arange(20)] * 2, axis=1)
    assert set(retrieval.recalls(same, same, pairs).values()) == {0}


def test_a_probe_takes_k_of_each_class_and_separates_clusters():
    labels = np.arange(300) % 3
    features = np.float32(np.random.default_rng(0).normal(size=(300, 8)) + 6 * np.eye(8)[labels])
    rows = draw_shots(labels, 8, seed=1)
    assert np.bincount(labels[rows]).tolist() == [8, 8, 8]
    logits = fit_probe(features[rows], labels[rows], 3)(features)
    assert (logits.argmax(axis=1) == labels).mean() > 0.98
