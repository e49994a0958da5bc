"""The losses against small cases worked out by hand or by plain loops."""

import math
from itertools import product

import numpy as np
import pytest
import torch

from storygen.training.losses.info_nce import info_nce
from storygen.training.losses.objective import AspectLoss
from storygen.training.losses.overlap import cka, orthogonality, xcov
from storygen.training.losses.pairs import pair_masks
from storygen.training.losses.ranking import ranking
from storygen.training.settings import LossSettings, RegulariserSettings, TrainingSettings

pytestmark = pytest.mark.slow

# Tuple, role, theme, course, outcome. The second tuple shares the first one's theme.
LABELS = torch.tensor(
    [
        *([0, 0, 1, 4, 7], [0, 1, 1, 4, 7], [0, 2, 2, 4, 7], [0, 3, 1, 5, 7], [0, 4, 1, 4, 8]),
        *([1, 0, 1, 6, 9], [1, 1, 1, 6, 9], [1, 2, 3, 6, 9], [1, 3, 1, 4, 9], [1, 4, 1, 6, 8]),
    ]
)


def unit_vectors(*shape):
    vectors = torch.randn(*shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    return torch.nn.functional.normalize(vectors, dim=-1)


@pytest.mark.parametrize(("inside", "expected"), [(True, -math.log(6 / 8)), (False, -math.log(5 / 64) / 2)])
def test_info_nce_by_hand(inside, expected):
    # At temperature 0.5 the three candidates weigh 5, 1 and 2; the first two are positives.
    similarities = torch.tensor([[100.0, 5, 1, 2]] * 2).log() / 2
    positive = torch.tensor([[False, True, True, False], [False] * 4])
    candidate = torch.tensor([[False, True, True, True]] * 2)
    assert info_nce(similarities, positive, candidate, 0.5, inside).item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("head", "near_copies", "positives", "negatives"),
    [
        ("theme", "positive", [1, 3, 4, 5, 6, 8, 9], [2, 7]),
        ("course", "positive", [1, 2, 4, 8], [3, 5, 6, 7, 9]),
        ("course", "masked", [1, 8], [5, 6, 7, 9]),
        ("course", "hard_negative", [1, 8], [3, 5, 6, 7, 9]),
        ("global", "positive", [1], [2, 3, 4, 5, 6, 7, 8, 9]),
    ],
)
def test_the_first_anchors_positives_and_negatives(head, near_copies, positives, negatives):
    positive, candidate = pair_masks(LABELS, head, LossSettings(near_copies=near_copies))
    assert positive[0].nonzero().ravel().tolist() == positives
    assert (candidate & ~positive)[0].nonzero().ravel().tolist() == negatives


@pytest.mark.parametrize(("positives", "queries"), list(product(["inside", "outside"], ["anchors", "all"])))
def test_the_objective_equals_plain_loops(positives, queries):
    vectors, labels = unit_vectors(10, 3, 6).requires_grad_(), LABELS.tolist()
    loss = LossSettings(positives=positives, queries=queries, head_weights={"course": 2})
    terms = AspectLoss(None, TrainingSettings(backbone="x", loss=loss)).terms(vectors, LABELS)
    for head, (name, weight) in enumerate([("theme", 1), ("course", 2), ("outcome", 1)]):
        losses = []
        for i in (0, 5) if queries == "anchors" else range(10):
            odds = {j: math.exp((vectors[i, head] @ vectors[j, head]).item() / 0.2) for j in range(10) if j != i}
            shares = [odds[j] / sum(odds.values()) for j in odds if labels[j][2 + head] == labels[i][2 + head]]
            if shares:
                losses.append(-math.log(sum(shares)) if positives == "inside" else -np.log(shares).mean())
        assert terms[f"loss_{name}"].item() == pytest.approx(weight * np.mean(losses))
    sum(terms.values()).backward()
    assert vectors.grad.isfinite().all()


def test_cka_of_single_columns_is_their_squared_correlation():
    x, y = torch.tensor([[1.0], [2], [3]]), torch.tensor([[11.0], [13], [12]])
    assert cka(x, y).item() == pytest.approx(0.25)


def test_cka_and_xcov_equal_their_definitions_by_features():
    x, y = unit_vectors(2, 7, 4)
    a, b = (matrix.numpy() - matrix.numpy().mean(axis=0) for matrix in (x, y))
    norm = np.linalg.norm
    assert cka(x, y).item() == pytest.approx(norm(a.T @ b) ** 2 / (norm(a.T @ a) * norm(b.T @ b)))
    assert cka(x, 3 * x @ torch.linalg.qr(y[:4])[0] + 1).item() == pytest.approx(1)
    assert xcov(x, y).item() == pytest.approx(np.sum(np.cov(a.T, b.T, bias=True)[:4, 4:] ** 2) / 2)


def test_orthogonality_by_hand():
    x, y = torch.tensor([[1.0, 0], [1, 0]]), torch.tensor([[0.0, 1], [-0.6, 0.8]])
    assert orthogonality(x, y).item() == pytest.approx(0.18)


@pytest.mark.parametrize(("step", "weight"), [(0, 0), (920, 0), (1145, 0.025), (1370, 0.05), (4000, 0.05)])
def test_cka_ramps_up_on_the_non_anchors(step, weight):
    objective = AspectLoss(None, TrainingSettings(backbone="x", regulariser=RegulariserSettings(kind="cka")))
    objective.step, vectors = step, unit_vectors(10, 3, 6)
    theme, course, outcome = vectors[[1, 2, 3, 4, 6, 7, 8, 9]].unbind(dim=1)
    mean = (cka(theme, course) + cka(theme, outcome) + cka(course, outcome)).item() / 3
    assert objective.terms(vectors, LABELS)["loss_cka"].item() == pytest.approx(weight * mean)


def test_ranking_by_hand_in_any_order():
    # In the first triple the heads' margins are 1 and -1; in the second, 0.2 and 0.2.
    east, north, between = [1.0, 0], [0, 1.0], [0.8, 0.6]
    vectors = torch.tensor([[east] * 2, [east, north], [north, east], [east] * 2, [east] * 2, [between] * 2])
    labels = torch.tensor([[-1, 0], [-1, 1], [-1, 2], [-8, 0], [-8, 1], [-8, 2]])
    expected = (math.log(1 + math.exp(-0.5 / 0.1)) + math.log(1 + math.exp(-0.2 / 0.1))) / 2
    for order in ([0, 1, 2, 3, 4, 5], [5, 0, 4, 2, 3, 1]):
        assert ranking(vectors[order], labels[order], torch.tensor([0.75, 0.25]), 0.1).item() == pytest.approx(expected)


def test_the_whole_head_has_no_loss_and_centring_ignores_what_all_stories_share():
    objective = AspectLoss(None, TrainingSettings(backbone="x", heads=["course", "whole"], centre=True))
    vectors = unit_vectors(10, 2, 6)
    terms = objective.terms(vectors, LABELS)
    assert list(terms) == ["loss_course"]
    torch.testing.assert_close(objective.terms(vectors + 5, LABELS), terms)
