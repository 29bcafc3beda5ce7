import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import rankdata
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer
from threadpoolctl import threadpool_info

from skclimb import hill_climb
from skclimb._climb.criterion import make_criterion
from skclimb._climb.kernels.sifted_steps import SiftingKernel
from skclimb._climb.options import ClimbOptions
from skclimb._climb.predictions import Predictions
from skclimb._climb.problem import prepare
from skclimb._climb.run import score_predictions
from skclimb._climb.target import read_target
from skclimb._compat.scorers import scorer_name
from skclimb._threads import Threads
from tests.climb.reference import (
    CLASSIFICATION,
    REGRESSION,
    labels,
    mae,
    make_predictions,
    sklearn_score,
)

CASES = (
    [("regression", name) for name in REGRESSION]
    + [("outputs", name) for name in REGRESSION if "deviance" not in name]
    + [("binary", name) for name in CLASSIFICATION if "ovr" not in name]
    + [("classes", name) for name in CLASSIFICATION if name != "roc_auc"]
)


def coarse(P):
    """Probabilities in eighths, as a small forest gives: many ties, and exact 0 and 1."""
    if P.ndim == 2:
        return np.round(P * 8) / 8
    return np.diff(np.round(P.cumsum(axis=2) * 8), axis=2, prepend=0) / 8


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("task", "scoring"), CASES)
def test_every_reported_score_is_scikit_learns(task, scoring, weighted):
    P, y = make_predictions(task, 203, 4)
    if scoring in CLASSIFICATION:
        P[:, :3] = coarse(P[:, :3])
    weights = np.random.default_rng(0).integers(4, size=len(y)) * 0.7 if weighted else None
    result = hill_climb(
        P, y, scoring=scoring, sample_weight=weights, max_size=12, tune_decision=False
    )

    def score(counts):
        blend = sum(count * P[:, j] for j, count in enumerate(counts)) / sum(counts)
        return sklearn_score(scoring, y, blend, weights)

    assert result.score == pytest.approx(sklearn_score(scoring, y, result.predict(P), weights))
    assert result.score == pytest.approx(score(result.counts), rel=1e-11)
    assert result.average_score == pytest.approx(score([1] * 4), rel=1e-11)
    np.testing.assert_allclose(result.member_scores, [score(row) for row in np.eye(4)], rtol=1e-11)
    drops = [result.score - score(result.counts * row) for row in 1 - np.eye(4)]
    np.testing.assert_allclose(result.drop_losses, drops, atol=1e-11)
    alone = score_predictions(P[:, 0], read_target(y, result.classes, weights), scoring)
    assert alone == pytest.approx(result.member_scores[0], rel=1e-11)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_ranking_is_exact_for_any_real_scores(scoring, weighted):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(2, size=500), rng.random(500) if weighted else None
    P = np.column_stack(
        [
            rng.normal(size=500) * 1e6,
            rng.integers(-2, 3, size=500) * rng.choice([-1.0, 1.0], 500),  # holds 0.0 and -0.0
            0.5 + rng.integers(40, size=500) * 2.0**-53,  # neighbouring floats
            np.full(500, 7.0),
        ]
    )
    result = hill_climb(P, y, scoring=scoring, sample_weight=weights, max_size=1)
    expected = [sklearn_score(scoring, y, member, weights) for member in P.T]
    np.testing.assert_allclose(result.member_scores, expected, rtol=1e-12)


@pytest.mark.parametrize(("task", "scoring"), [CASES[1], CASES[3], ("binary", "neg_log_loss")])
def test_float32_is_accumulated_in_float64(task, scoring):
    P, y = make_predictions(task, 40_000, 3)
    narrow = hill_climb(P.astype("f4"), y, scoring=scoring, max_size=8)
    wide = hill_climb(P.astype("f4").astype("f8"), y, scoring=scoring, max_size=8)
    assert narrow.score == pytest.approx(wide.score, rel=1e-13)
    assert wide.score == pytest.approx(sklearn_score(scoring, y, wide.predict(P.astype("f4"))))


@pytest.mark.parametrize(
    ("task", "scoring", "options"),
    [
        ("regression", "neg_mean_absolute_error", {}),
        ("regression", "neg_mean_absolute_percentage_error", {"allow_negative": True}),
        ("regression", "neg_mean_poisson_deviance", {"blend_space": "log1p"}),
        ("regression", "neg_mean_gamma_deviance", {}),
        ("outputs", "neg_root_mean_squared_log_error", {}),
        ("outputs", "r2", {"clip": (3, 8)}),
        ("binary", "neg_log_loss", {"blend_space": "logit"}),
        ("binary", "roc_auc", {}),
        ("binary", "average_precision", {}),
        ("classes", "neg_log_loss", {}),
        ("classes", "neg_log_loss", {"blend_space": "logit"}),
        ("classes", "neg_brier_score", {"allow_negative": True}),
    ],
)
def test_sifting_scores_fewer_steps_and_loses_nothing(task, scoring, options, monkeypatch):
    P, y = make_predictions(task, 3000, 21)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = options | {"scoring": scoring, "max_size": 20, "lookahead": 1}
    monkeypatch.setattr("skclimb._climb.kernels.choose.worth_sifting", lambda *_: False)
    exhaustive = hill_climb(P, y, sample_weight=weights, **options)

    scored, losses = [], SiftingKernel.losses
    monkeypatch.setattr("skclimb._climb.kernels.choose.worth_sifting", lambda *_: True)
    monkeypatch.setattr(
        SiftingKernel, "losses", lambda *args: scored.append(len(args[2])) or losses(*args)
    )
    sifted = hill_climb(P, y, sample_weight=weights, **options)
    assert sifted.score == pytest.approx(exhaustive.score, rel=1e-4)
    assert sifted.score == pytest.approx(sklearn_score(scoring, y, sifted.predict(P), weights))
    assert sum(scored) < 0.8 * 20 * 21 * (3 if "allow_negative" in options else 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["binary", "classes"])
def test_accuracy_of_contested_rows_is_exact(task, weighted):
    P, y = make_predictions(task, 400, 4)
    P[:, :2] = coarse(P[:, :2])
    weights = np.random.default_rng(0).random(len(y)) if weighted else None
    options = {"sample_weight": weights, "lookahead": 1, "max_size": 25}
    fast = hill_climb(P, y, scoring="accuracy", **options).history
    scorer = make_scorer(lambda y, p, sample_weight=None: np.average(y == p, weights=sample_weight))
    general = hill_climb(P, y, scoring=scorer, **options).history
    assert [move["added"] for move in fast] == [move["added"] for move in general]
    assert [move["score"] for move in fast] == pytest.approx([move["score"] for move in general])


def test_a_smooth_scorer_is_called_less_often_than_by_a_greedy_loop():
    P, y = make_predictions("regression", 5000, 14)
    calls = []
    scorer = make_scorer(lambda y, p: calls.append(1) or mae(y, p), greater_is_better=False)
    result = hill_climb(P, y, scoring=scorer)
    assert len(calls) < 100 * 14
    assert result.score == pytest.approx(hill_climb(P, y, scoring=CASES[3][1]).score, rel=1e-5)


@pytest.mark.parametrize(
    ("scoring", "shape"),
    [("neg_brier_score", (110_000, 40)), ("neg_log_loss", (110_000, 40)), ("roc_auc", (40_000, 9))],
)
def test_results_do_not_depend_on_n_jobs(scoring, shape):
    P, y = make_predictions("binary", *shape)
    pools = threadpool_info()
    one, two = (hill_climb(P, y, scoring=scoring, max_size=5, n_jobs=n) for n in (1, 2))
    assert one.history == two.history
    assert one.score == pytest.approx(sklearn_score(scoring, y, one.predict(P)), rel=1e-11)
    assert threadpool_info() == pools


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("task", "metric", "kwargs"),
    [
        ("regression", metrics.mean_pinball_loss, {"alpha": 0.8}),
        ("binary", metrics.f1_score, {}),
        ("classes", metrics.f1_score, {"average": "macro"}),
        ("classes", metrics.cohen_kappa_score, {"weights": "quadratic"}),
        ("binary", lambda y, p, sample_weight=None: metrics.f1_score(y, p), {}),
        ("binary", lambda y, p, sample_weight=None: np.mean(y == p), {}),
    ],
)
def test_general_path(task, metric, kwargs, weighted):
    P, y = make_predictions(task, n_members=3)
    weights = np.random.default_rng(0).random(len(y)) if weighted else None
    sign = -1 if task == "regression" else 1
    scorer = make_scorer(metric, greater_is_better=sign > 0, **kwargs)
    result = hill_climb(
        P, y, scoring=scorer, sample_weight=weights, max_size=5, tune_decision=False
    )
    blend = result.predict(P) if task == "regression" else labels(result.predict(P)).astype(int)
    assert result.score == pytest.approx(sign * metric(y, blend, sample_weight=weights, **kwargs))
    assert result.score >= result.member_scores.max()


@pytest.mark.parametrize(
    "scoring",
    [make_scorer(mae, greater_is_better=False), lambda model, X, y: -mae(y, model.predict(X))],
)
def test_general_path_climbs_as_the_fast_kernel_does(scoring):
    P, y = make_predictions("regression")
    fast = hill_climb(P, y, scoring="neg_mean_absolute_error")
    assert hill_climb(P, y, scoring=scoring).counts.tolist() == fast.counts.tolist()


@pytest.mark.parametrize("scoring", ["average_precision", "roc_auc", "recall", "neg_brier_score"])
def test_positive_label_is_the_scorers(scoring):
    from sklearn.linear_model import LogisticRegression

    X, y = make_predictions("binary")
    model = LogisticRegression().fit(X, y + 1)
    result = hill_climb(model.predict_proba(X)[:, 1], y + 1, scoring=scoring)
    assert result.score == pytest.approx(get_scorer(scoring)(model, X, y + 1))


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "top_k_accuracy"])
def test_scoring_with_a_class_absent(scoring):
    P, y = make_predictions("classes")
    P, y = P[y != 1, 0], y[y != 1]
    classes = np.array(["a", "b", "c"])
    scorer = get_scorer(scoring)
    score = score_predictions(P, read_target(classes[y], classes, None), scorer)
    metric = CLASSIFICATION.get(scoring, metrics.top_k_accuracy_score)
    assert abs(score) == pytest.approx(metric(y, P, labels=[0, 1, 2]))


def test_squared_log_clips_members_at_zero():
    P, y = make_predictions("regression")
    P -= 3
    result = hill_climb(P, y, scoring="neg_root_mean_squared_log_error")
    np.testing.assert_allclose(result.predict(P), P.clip(min=0) @ result.weights)
    assert result.score == pytest.approx(sklearn_score(result.scoring, y, result.predict(P)))


def test_deviance_of_non_positive_predictions():
    P, y = make_predictions("regression")
    P[0, 0] = -1
    with pytest.warns(UserWarning, match=r"undefined for 1 member.*member_0"):
        result = hill_climb(P, y, scoring="neg_mean_poisson_deviance", max_size=9)
    assert result.member_scores[0] == -np.inf and result.predict(P).min() > 0
    with pytest.raises(ValueError, match=r"undefined for every member.*clip"):
        hill_climb(-P, y, scoring="neg_mean_gamma_deviance")


@pytest.mark.parametrize(
    ("task", "scoring", "options", "blend"),
    [
        (
            "regression",
            CASES[6][1],
            {"blend_space": "log1p"},
            lambda P, w: np.expm1(np.log1p(P) @ w),
        ),
        (
            "regression",
            CASES[1][1],
            {"blend_space": "log1p"},
            lambda P, w: np.expm1(np.log1p(P) @ w),
        ),
        ("regression", CASES[1][1], {"clip": (4, 6)}, lambda P, w: (P @ w).clip(4, 6)),
        ("regression", CASES[3][1], {"clip": (None, 6)}, lambda P, w: (P @ w).clip(max=6)),
        ("binary", "neg_log_loss", {"blend_space": "logit"}, lambda P, w: expit(logit(P) @ w)),
        (
            "classes",
            "neg_log_loss",
            {"blend_space": "logit"},
            lambda P, w: softmax(w @ np.log(P), axis=1),
        ),
        (
            "binary",
            "roc_auc",
            {"blend_space": "rank"},
            lambda P, w: (rankdata(P, axis=0) - 0.5) / len(P) @ w,
        ),
    ],
)
def test_blend_spaces_and_clip(task, scoring, options, blend):
    P, y = make_predictions(task)
    result = hill_climb(P, y, scoring=scoring, max_size=15, **options)
    assert np.count_nonzero(result.counts) > 1
    np.testing.assert_allclose(result.predict(P), blend(P, result.weights))
    assert result.score == pytest.approx(sklearn_score(scoring, y, result.predict(P)), rel=1e-11)


@pytest.mark.parametrize("task", ["binary", "classes"])
@pytest.mark.parametrize("space", ["rank", "logit"])
def test_a_row_never_depends_on_its_batch(task, space):
    P, y = make_predictions(task)
    result = hill_climb(coarse(P), y, scoring="roc_auc_ovr", blend_space=space, max_size=6)
    new = make_predictions(task, 20, seed=1)[0]
    alone = np.concatenate([result.predict(new[row : row + 1]) for row in range(20)])
    np.testing.assert_allclose(alone, result.predict(new), rtol=1e-14)
    assert task == "binary" or np.allclose(alone.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("scoring", "name"),
    [
        ("r2", "r2"),
        ("r3", None),
        (get_scorer("roc_auc_ovr"), "roc_auc_ovr"),
        (make_scorer(metrics.roc_auc_score, response_method="predict_proba"), "roc_auc"),
        (make_scorer(metrics.roc_auc_score), None),
        (make_scorer(metrics.mean_squared_error), None),
        (make_scorer(metrics.mean_squared_error, greater_is_better=False), CASES[0][1]),
        (make_scorer(metrics.r2_score, multioutput="variance_weighted"), None),
        (metrics.r2_score, None),
    ],
)
def test_scorer_name(scoring, name):
    assert scorer_name(scoring) == name


@pytest.mark.parametrize("kind", ["spread", "an outlier", "rounded", "constant"])
def test_auc_of_many_rows_is_exact(kind):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100_000)
    scores = y + 2 * rng.normal(size=len(y))
    if kind == "an outlier":
        scores[0] = 1e38  # in 32 bits, it squeezes all the others into few levels
    elif kind != "spread":
        scores = scores.round(1) * (kind == "rounded")
    found = score_predictions(scores, read_target(y, np.arange(2)), "roc_auc")
    assert found == pytest.approx(metrics.roc_auc_score(y, scores), abs=1e-13)


def test_a_member_is_at_no_distance_from_itself_so_that_no_curvature_is_learnt_from_rounding():
    P, y = make_predictions("regression", 20_000, 12)
    target, options = read_target(y, None), ClimbOptions()
    criterion = make_criterion("neg_mean_absolute_error", target)
    problem = prepare(Predictions.from_matrix(P, range(12)), target, criterion, options)
    kernel = SiftingKernel(problem.predictions, problem.metric, problem.blender, Threads())
    for at, counts in enumerate(np.eye(12, dtype=int)):
        by_loop = ((P[::10] - P[::10, [at]]) ** 2).sum(axis=0)
        np.testing.assert_allclose(kernel._squared_distances(counts), by_loop, rtol=1e-9, atol=0)
