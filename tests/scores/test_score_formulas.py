"""Each score of an attribution against its formula, worked here in NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage, sparse, spatial, stats
from sklearn import metrics

import incompat
from formulas import (
    MODEL,
    ORDER,
    PHI,
    SIDE,
    TARGET,
    D,
    Spy,
    X,
    draws_of,
    gradient,
    imputed,
    logit,
    logits,
    network,
    only,
    ours,
    patches,
    probability,
    probe,
    without,
)

DELETED = np.array([probability(without(ORDER[:k])) for k in range(D + 1)])
INSERTED = np.array([probability(only(ORDER[:k])) for k in range(D + 1)])
REGION = np.zeros((SIDE, SIDE))
REGION[1:5, 2:7] = 1
INSIDE = REGION.ravel()


def near(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def along_patches(side, fill=0.0, lowest_first=False):
    ranked = patches(side)[np.argsort(PHI[patches(side)].sum(1) * (1 if lowest_first else -1))]
    return np.array([probability(without(ranked[:k].ravel(), fill)) for k in range(len(ranked) + 1)])


def test_curves():
    assert ours("pixel_flipping") == near(np.trapezoid(DELETED) / D)
    assert ours("pixel_flipping:step=4:area=steps") == near(np.trapezoid(DELETED[4::4]))
    assert ours("pixel_flipping:step=24") == near(np.trapezoid(DELETED[[0, 24, 48, 64]], [0, 24, 48, 64]) / D)
    lowest_first = [probability(without(ORDER[::-1][:k])) for k in range(D + 1)]
    assert ours("least_first_auc") == near(np.trapezoid(lowest_first) / D)
    assert ours("selectivity:patch=2") == near(np.trapezoid(along_patches(2)) / 16)
    assert ours("selectivity:patch=2:baseline=min") == near(np.trapezoid(along_patches(2, X.min())) / 16)
    assert ours("selectivity") == near((DELETED[0] + DELETED[-1]) / 2)  # one patch of 8 × 8
    assert ours("region_perturbation:patch=2:steps=5") == near(np.mean(DELETED[0] - along_patches(2)[1:6]))
    least = along_patches(2, lowest_first=True)
    assert ours("region_perturbation_least_first:patch=2:steps=5") == near(np.mean(least[0] - least[1:6]))
    on_largest = [probability(without(ORDER[:k], X.max())) for k in range(D + 1)]
    assert ours("deletion_auc:baseline=max") == near(np.trapezoid(on_largest) / D)


def test_irof_ranks_segments_by_their_means():
    labels = np.minimum(np.arange(D) ** 2 // 700, 4)  # of unlike sizes
    ranked = np.argsort([-PHI[labels == i].mean() for i in range(5)])
    curve = np.array([probability(without(np.flatnonzero(np.isin(labels, ranked[:k])), X.mean())) for k in range(6)])
    given = {"attribution": PHI.reshape(SIDE, SIDE), "features": labels.reshape(SIDE, SIDE)}
    assert ours("irof", **given) == near(1 - np.trapezoid(curve / curve[0]) / 5)
    assert ours("irof:area=steps", **given) == near(5 - np.trapezoid(curve[1:] / curve[0]))
    assert ours("irof:segments=4") == near(ours("irof", PHI.reshape(SIDE, SIDE), features="slic:4"))


def test_erasers_scores_and_ferrets():
    sizes = [1, 4, 7, 13, 32]
    assert ours("comprehensiveness") == near(DELETED[0] - DELETED[sizes].mean())
    assert ours("sufficiency") == near(DELETED[0] - INSERTED[sizes].mean())
    assert ours("sufficiency:percent=20:rounding=down") == near(DELETED[0] - INSERTED[12])
    ferret = ":percent=10+20+30+40+50+60+70+80+90+100:rounding=down:among=positive"
    few = np.where(np.isin(np.arange(D), ORDER[:6]), PHI, -1)
    assert ours("comprehensiveness" + ferret, few) == near(DELETED[0] - DELETED[1:7].mean())
    assert (ours("comprehensiveness" + ferret, -abs(PHI)), ours("sufficiency" + ferret, -abs(PHI))) == (0, 1)


@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_road_solves_its_equations_for_every_channel(layout):
    rng = np.random.default_rng(2)
    image, seen = rng.random((3, 9, 13)), []

    def model(batch):
        seen.extend(batch if layout == "chw" else batch.transpose(0, 3, 1, 2))
        return batch.sum((1, 2, 3))

    given = image if layout == "chw" else image.transpose(1, 2, 0)
    at_input = incompat.Probe(model, given, baseline="road:0", features="pixels", layout=layout, returns="values")
    for share in (0.05, 0.5, 0.97):
        kept = rng.random(9 * 13) > share
        at_input.values(kept)
        assert np.allclose(seen[-1], imputed(image, np.flatnonzero(~kept)), rtol=0, atol=1e-12)
    assert at_input.values(np.zeros(9 * 13))[0] == near(image.sum())  # each channel's mean


def test_roads_noise_is_on_removed_pixels_and_depends_on_the_mask_alone():
    kept = np.arange(D) % 3 == 0
    filled = []
    for first in (kept, ~kept):
        spy = Spy()
        at_input = probe(spy, baseline="road")
        at_input.values(first), at_input.values(kept)
        filled.append(next(row for row in spy.seen[::-1] if np.array_equal(row[kept], X.ravel()[kept])))
    noise = (filled[0] - imputed(X, np.flatnonzero(~kept)).ravel())[~kept]
    assert np.array_equal(*filled)
    assert 0.007 < noise.std() < 0.013
    assert any("takes zero" in notice for notice in at_input.notices)
    assert np.array_equal(at_input.explain("gradient_input").values, probe().explain("gradient_input").values)


def test_road():
    def filled(pixels):
        return imputed(X, pixels)

    sizes = np.arange(1, 100, 2) * D // 100
    stark = 4 * (X - 0.5)
    label = logits(stark).argmax()
    telling = gradient(stark, target=label) * stark.ravel()
    survives = [logits(imputed(stark, np.argsort(-telling)[:k])).argmax() == label for k in sizes]
    assert 0 < np.mean(survives) < 1
    assert ours("road:noise=0", telling, x=stark, target=label) == near(np.mean(survives))
    lowest = [probability(filled(ORDER[::-1][:k])) for k in sizes]
    assert ours("road_least_first:noise=0:output=probability") == near(np.mean(lowest))
    halves = [probability(filled(ORDER[k:])) - probability(filled(ORDER[:k])) for k in np.arange(1, 10) * D // 10]
    assert ours("road_combined:noise=0") == near(np.mean(halves) / 2)


@pytest.mark.parametrize("name", ["prediction_gap_important", "prediction_gap_unimportant"])
def test_prediction_gaps(name):
    value, inputs = draws_of(f"{name}:samples=20:fraction=0.06")
    moved, largest = inputs != X.ravel(), np.argsort(-abs(PHI))
    gaps = []
    for k in range(1, 5):
        noisy = np.isin(np.arange(D), largest[:k]) == (name == "prediction_gap_important")
        rows = inputs[(moved == noisy).all(1)]
        assert len(rows) == 20
        gaps.append(np.mean([abs(probability(row) - probability(X)) for row in rows]))
    assert value == near(np.trapezoid(gaps) / 3)
    assert (inputs - X.ravel())[moved].std() == pytest.approx(0.1, rel=0.25)


def test_correlations_with_effects():
    value, inputs = draws_of("faithfulness_correlation:k=9")
    assert len(inputs) == 100
    assert ((inputs == 0).sum(1) == 9).all()
    assert value == near(stats.pearsonr((inputs == 0) @ PHI, logit(X) - logits(inputs)[:, TARGET])[0])
    assert probe().score("faithfulness_correlation", PHI).settings["k"] == "13"  # 224 entries do not fit

    drops = np.array([logit(X) - logit(without([i])) for i in range(D)])
    assert ours("faithfulness_estimate") == near(stats.pearsonr(PHI, drops)[0])
    groups = ORDER.reshape(-1, 4)
    expected = stats.pearsonr(PHI[groups].sum(1), [-logit(without(group)) for group in groups])[0]
    assert ours("faithfulness_estimate:step=4") == near(expected)
    drops = np.array([probability(X) - probability(without([i])) for i in range(D)])
    assert ours("leave_one_out_tau", PHI.round()) == near(stats.kendalltau(PHI.round(), drops)[0])
    assert ours("monotonicity_correlation:baseline=0") == near(stats.spearmanr(abs(PHI), drops**2)[0])
    disagree = (abs(PHI) / abs(PHI).max() < 0.1) != (abs(drops) < 0.1)
    assert ours("non_sensitivity:threshold=0.1") == disagree.sum() > 0


@pytest.mark.parametrize("step", [1, 8])
def test_monotonicity_correlation_with_uniform_fills(step):
    value, inputs = draws_of(f"monotonicity_correlation:samples=3:step={step}")
    fills = np.unique(inputs[inputs != X.ravel()])
    assert len(fills) == 3
    groups = np.argsort(-abs(PHI)).reshape(-1, step)
    changes = [
        np.mean([(probability(without(group, fill)) - probability(X)) ** 2 for fill in fills]) for group in groups
    ]
    assert value == near(stats.spearmanr(abs(PHI)[groups].sum(1), np.divide(changes, probability(X) ** 2))[0])


def test_monotonicity_adds_the_input():
    def score(weights):
        return incompat.evaluate(lambda z: z @ weights, np.ones(3), [1, 2, 3], "monotonicity", returns="values")

    assert score([1, 0, 2]) == {"monotonicity": 1}
    assert score([1, -0.1, 2]) == {"monotonicity": 0}


def test_patch_infidelity_and_completeness():
    drops = np.array([logit(X) - logit(without(patches(4)[: k + 1].ravel())) for k in range(4)])
    assert ours("patch_infidelity") == near(np.mean((PHI[patches(4)].sum(1).cumsum() - drops) ** 2))
    claims = (PHI * X.ravel())[patches(4)].sum(1).cumsum()
    assert ours("patch_infidelity:values=gradients") == near(np.mean((claims - drops) ** 2))
    complete = PHI * drops[-1] / PHI.sum()
    assert [ours("is_complete", factor * complete) for factor in (1, 1.009, 1.011, -1)] == [1, 1, 0, 0]


@pytest.mark.parametrize("target", [0, 1, 2])
def test_soft_masks(target):
    mask = (abs(PHI) - abs(PHI).min()) / np.ptp(abs(PHI))
    whole, masked = np.exp(logits([X.ravel(), mask * X.ravel()])).T[target] / np.exp(
        logits([X.ravel(), mask * X.ravel()])
    ).sum(1)
    assert ours("average_drop", target=target) == near(max(0, whole - masked) / whole)
    assert ours("average_drop:relative=no", target=target) == near(max(0, whole - masked))
    assert ours("average_increase", target=target) == (masked > whole)
    assert ours("average_gain", target=target) == near(max(0, masked - whole) / (1 - whole))
    assert ours("confidence_change", target=target) == near(masked - whole)


def test_agreement_with_true_weights():
    truth = np.array([5.0, -4, 3, 2, 1, 0.5, -0.2, 0.1])
    phi = np.array([9.0, 8, 1, -7, 6, 2, 3, 0])  # its four largest are 0, 1, 3 and 4
    np.save("truth.npy", truth)

    def score(name):
        name += ":reference=truth.npy"
        return incompat.evaluate(lambda z: z @ truth, np.ones(8), phi, name, returns="values")[name]

    kinds = ("feature", "rank", "sign", "signed_rank")
    assert [score(f"{kind}_agreement:fraction=0.5") for kind in kinds] == [3 / 4, 2 / 4, 1 / 4, 1 / 4]
    assert score("rank_correlation") == near(stats.spearmanr(abs(phi), abs(truth))[0])
    assert score("pairwise_rank_agreement") == near((1 + stats.kendalltau(abs(phi), abs(truth))[0]) / 2)
    assert ours("signed_rank_agreement", gradient(X)) == 1


@pytest.mark.parametrize("phi", [PHI, PHI.round()], ids=["distinct", "tied"])
def test_localisation(phi):
    def score(name):
        return ours(name, phi, regions=REGION)

    def in_top(k):
        last = np.sort(phi)[-k]
        return INSIDE[phi > last].sum() + INSIDE[phi == last].mean() * (k - (phi > last).sum())

    assert score("pointing_game") == near(in_top(1))
    assert score("top_k_intersection:k=10") == near(in_top(10) / 10)
    assert score("top_k_intersection:k=10:weighted=yes") == near(in_top(10) / 10 * D / 20)
    assert score("relevance_rank") == near(in_top(20) / 20)
    assert score("region_auc") == near(metrics.roc_auc_score(INSIDE, phi))
    assert score("region_auprc:rule=steps") == near(metrics.average_precision_score(INSIDE, phi))
    assert score("region_auprc") == near(metrics.auc(*metrics.precision_recall_curve(INSIDE, phi)[1::-1]))
    assert score("region_f1") == near(2 * in_top(5) / 25)
    assert score("region_iou") == near(in_top(5) / (25 - in_top(5)))
    assert score("relevance_mass") == score("attribution_localisation") == near(abs(phi) @ INSIDE / abs(phi).sum())
    assert score("relevance_mass:sign=signed") == near(phi @ INSIDE / phi.sum())
    assert score("attribution_localisation:weighted=yes") == near(abs(phi) @ INSIDE / abs(phi).sum() * D / 20)
    positive = phi.clip(0).reshape(SIDE, SIDE)
    assert ours("focus", phi, regions=[0, 1, 1, 0]) == near(
        (positive[:4, 4:].sum() + positive[4:, :4].sum()) / positive.sum()
    )


def test_the_pointing_game_has_no_tolerance_unless_asked():
    for pixel in range(D):
        distance = ndimage.distance_transform_edt(1 - REGION).ravel()[pixel]
        assert ours("pointing_game", np.eye(D)[pixel], regions=REGION) == (distance == 0)
        assert ours("pointing_game:tolerance=2.3", np.eye(D)[pixel], regions=REGION) == (distance <= 2.3)
    assert ours("pointing_game:ties=any", np.ones(D), regions=REGION) == 1


@pytest.mark.parametrize("name", ["pointing_game", "relevance_rank", "region_auc", "region_auprc", "relevance_mass"])
def test_cells_that_the_region_cuts_score_as_their_pixels(name):
    cells = PHI[:16].reshape(4, 4)
    assert ours(name, cells, regions=REGION, features="grid:4") == near(
        ours(name, np.kron(cells, np.ones((2, 2))), regions=REGION)
    )


def test_complexity():
    assert ours("effective_complexity:threshold=0.3") == (abs(PHI) / abs(PHI).max() > 0.3).sum()
    points = np.argwhere(abs(PHI).reshape(SIDE, SIDE) >= np.percentile(abs(PHI), 80))
    distances = spatial.distance_matrix(points, points)
    for option, edges in (
        ("off", distances),
        ("1", distances * (distances <= np.maximum.outer(*[np.sort(distances)[:, 1]] * 2))),
    ):
        length = sparse.csgraph.minimum_spanning_tree(edges).sum()
        expected = 100 * np.hypot(SIDE, SIDE) * len(points) / (length * np.sqrt(spatial.ConvexHull(points).volume))
        assert ours(f"tree_compactness:neighbours={option}") == near(expected)


def test_scores_of_a_data_set():
    rng = np.random.default_rng(3)
    inputs = rng.random((24, 1, SIDE, SIDE)) * rng.normal(size=(24, 1, 1, 1)) * 3
    maps = rng.normal(size=(24, D)) * 0.1 + rng.normal(size=(3, D))[np.arange(24) % 3]
    names = ["sensitivity_n:step=8", "sensitivity_n:step=8:sums=step", "neighbour_sufficiency", "consistency:k=2"]
    options = {"features": "pixels", "target": TARGET, "returns": "logits", "metrics": "none", "methods": "none"}
    found = (
        incompat.report(MODEL, inputs, attributions={"mine": maps}, scores=names, **options).table("paper").loc["mine"]
    )

    orders = np.argsort(-maps)
    drops = np.array(
        [
            [probability(x) - probability(without(order[:k], x=x)) for k in range(8, 49, 8)]
            for x, order in zip(inputs, orders, strict=True)
        ]
    )
    sums = np.take_along_axis(maps, orders, 1).reshape(24, 8, 8).sum(2)[:, :6]
    assert found[names[0]] == near(stats.pearsonr(sums.cumsum(1), drops).statistic.mean())
    assert found[names[1]] == near(stats.pearsonr(sums, drops).statistic.mean())

    def share_alike(are_near):
        classes, others = logits(inputs).argmax(1), are_near & ~np.eye(24, dtype=bool)
        return np.mean((others & (classes == classes[:, None])).sum(1) / others.sum(1).clip(1))

    distances = spatial.distance.squareform(spatial.distance.pdist(abs(maps), "seuclidean"))
    assert 0 < found[names[2]] == near(share_alike(distances <= 0.6 * distances.max()))
    codes = np.sign(maps) * (abs(maps) >= np.sort(abs(maps))[:, -2:-1])
    assert 0 < found[names[3]] == near(share_alike((codes == codes[:, None]).all(2)))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("road", "no image"),
        ("pointing_game", "give `regions`"),
        ("tree_compactness", "plane"),
        ("model_randomisation", "does not show its weights"),
        ("input_invariance", "does not show its weights"),
        ("representation_stability", "shows no layers"),
        ("continuity", "cannot slide"),
        ("random_logit", "no other class"),
        ("consistency", "not known to be classes"),
        ("feature_agreement", "cannot give gradient"),
    ],
)
def test_a_score_that_cannot_apply_says_why_and_the_others_go_on(name, reason):
    options = {"metrics": "none", "methods": "occlusion", "returns": "values"}
    with pytest.warns(UserWarning, match=f"{name} does not apply: .*{reason}"):
        report = incompat.report(lambda z: z.sum(1), np.arange(4.0), scores=[name, "deletion_auc"], **options)
    method = report.data["inputs"][0]["methods"][0]
    assert method["scores"][name] is None
    assert reason in method["undefined"][name]
    assert [one["score"] for one in report.data["inputs"][0]["ceilings"]] == ["deletion_auc"]


def test_scores_work_on_colour_with_a_map_of_one_channel():
    colour = np.random.default_rng(4).random((3, SIDE, SIDE))
    model = network(channels=3)
    for name in ("road", "irof", "selectivity:patch=2", "patch_infidelity"):
        by_pixel = ours(name, PHI.reshape(SIDE, SIDE), model=model, x=colour)
        assert by_pixel == near(ours(name, np.tile(PHI.reshape(SIDE, SIDE) / 3, (3, 1, 1)), model=model, x=colour))
