import pickle

import numpy as np
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

from skclimb import hill_climb
from tests.climb.reference import make_predictions, sklearn_score

P, y = make_predictions("regression", n_members=3)
MEMBERS = {"a": P[:, 0], "useless": P[:, 1] + 50, "<b>$é$": P[:, 2]}


def test_predict_matches_names_and_needs_only_selected_members():
    result = hill_climb(MEMBERS, y)
    expected = P @ result.weights
    np.testing.assert_allclose(result.predict({"<b>$é$": P[:, 2], "a": P[:, 0]}), expected)
    np.testing.assert_allclose(result.predict(P), expected)
    np.testing.assert_allclose(result.blend([P[:, 0], P[:, 2]]), expected)
    assert result.predict(P[:0]).shape == (0,)
    with pytest.raises(ValueError, match=r"lack the selected member\(s\) \['a'\]"):
        result.predict({"<b>$é$": P[:, 2]})
    with pytest.raises(ValueError, match=r"Got 2 members.*saw 3"):
        result.predict(P[:, :2])
    with pytest.raises(ValueError, match="'a' has NaN"):
        result.predict(MEMBERS | {"a": y * np.nan})


def test_an_unnamed_climb_takes_named_members_by_position():
    result = hill_climb(P, y)
    np.testing.assert_allclose(
        result.predict(dict(zip("xyz", P.T, strict=True))), result.predict(P)
    )


def test_predict_refuses_logits():
    probabilities, labels = make_predictions("binary")
    with pytest.raises(ValueError, match="logits"):
        hill_climb(probabilities, labels > 0).predict(probabilities - 0.5)


def test_pickle_is_small_and_names_nothing_private():
    probabilities, labels = make_predictions("binary", 20_000, 3)
    result = hill_climb(probabilities, labels, scoring="roc_auc", blend_space="rank", max_size=5)
    stored = pickle.dumps(result)
    assert len(stored) < 250_000 and b"skclimb._" not in stored
    assert (pickle.loads(stored).predict(probabilities) == result.predict(probabilities)).all()


@pytest.mark.parametrize(
    ("task", "scoring", "options"),
    [
        ("regression", "neg_root_mean_squared_error", {}),
        ("outputs", "r2", {"n_bags": 2}),
        ("regression", "neg_mean_absolute_error", {}),
        ("classes", "neg_log_loss", {}),
        ("binary", "roc_auc", {"blend_space": "rank"}),
    ],
)
@pytest.mark.parametrize(
    "cv", [KFold(3), TimeSeriesSplit(2), ShuffleSplit(3, test_size=0.4, random_state=0)]
)
def test_heldout_score_equals_a_loop(task, scoring, options, cv):
    predictions, target = make_predictions(task, n_members=4)
    predictions[:10] = np.nan
    weights = np.random.default_rng(0).integers(3, size=300)
    options = options | {"scoring": scoring, "max_size": 8, "random_state": 0}
    blend, seen = np.zeros_like(predictions[:, 0]), np.zeros(300, dtype=bool)
    for _, test in cv.split(target):
        test = test[~seen[test]]
        rest = np.setdiff1d(np.arange(300), test)
        fold = hill_climb(predictions[rest], target[rest], sample_weight=weights[rest], **options)
        blend[test], seen[test] = fold.predict(predictions[test]), True
    seen[:10] = False
    result = hill_climb(predictions, target, sample_weight=weights, cv=cv, **options)
    expected = sklearn_score(scoring, target[seen], blend[seen], weights[seen])
    assert result.heldout_score == pytest.approx(expected, rel=1e-10)


def test_heldout_score_with_other_splitters():
    def heldout(cv, **kwargs):
        return hill_climb(P, y, cv=cv, max_size=10, **kwargs).heldout_score

    assert heldout(None) is None
    assert np.isnan(heldout(ShuffleSplit(1)))
    assert heldout(LeaveOneOut()) == pytest.approx(heldout(KFold(20)))
    repeated = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    assert heldout(repeated) == pytest.approx(heldout(list(repeated.split(y))[:3]))
    groups = np.arange(300) % 3
    assert heldout(3, groups=groups) == pytest.approx(heldout(GroupKFold(3).split(y, y, groups)))


def test_a_wild_row_does_not_blur_the_other_folds():
    wild = P.copy()
    wild[0] = 1e10
    result = hill_climb(wild, y, cv=KFold(2), max_size=10)
    first = hill_climb(wild[150:], y[150:], max_size=10).predict(wild[:150])
    second = hill_climb(wild[:150], y[:150], max_size=10).predict(wild[150:])
    expected = sklearn_score(result.scoring, y, np.concatenate([first, second]))
    assert result.heldout_score == pytest.approx(expected, rel=1e-12)


def test_summary():
    result = hill_climb(MEMBERS, y, cv=3)
    summary = result.summary().with_column("fit_time", [1.5, 2.0, 0.25])
    assert summary.columns == ["member", "score", "count", "weight", "drop_loss", "fit_time"]
    assert summary["count"].tolist() == result.counts.tolist()
    assert list(summary.footer.values()) == [
        result.score,
        result.heldout_score,
        result.member_scores.max(),
        result.average_score,
    ]
    assert repr(summary).splitlines()[3].startswith("useless") and "<b>$é$" in repr(summary)
    assert "&lt;b&gt;$é$" in summary._repr_html_() and "<b>" not in summary._repr_html_()


def test_a_long_summary_is_cut_for_display_only():
    summary = hill_climb(*make_predictions("regression", 50, 500), max_size=5).summary()
    assert "475 more, none of them selected" in repr(summary)
    assert summary._repr_html_().count("<tr>") < 40
    pytest.importorskip("pandas")
    assert summary.to_pandas().shape == (500, 5)
