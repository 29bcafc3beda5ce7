"""HillClimbRegressor and HillClimbClassifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from skclimb._blend.base import HillClimbEnsemble
from skclimb._climb.rules import decide
from skclimb._folds.dataset import Dataset
from skclimb._running.cache import Memory
from skclimb._typing import Cv, RandomState, Scoring, SupportsFit, Table


class HillClimbRegressor(RegressorMixin, HillClimbEnsemble):
    """A blend of regressors, with integer counts climbed on their out-of-fold predictions.

    Parameters
    ----------
    estimators : list, default=None
        ``(name, estimator)`` pairs or bare estimators; "drop" leaves one out. An
        `EarlyStoppingRandomSearch` runs once, on the blend's folds, and each candidate that it
        completes becomes a member. A booster with early stopping set is stopped on the folds.
        None is `default_members`, which take a raw table.
    scoring : str or scorer, default=None
        What the climb maximises, and `score` returns. None is RMSE or, if all members fit one
        quantile or expectile, that loss; with a ranker among them, `skclimb.metrics.mean_ndcg`.
    cv : int, splitter, iterable of splits or array of fold numbers, default=None
        None takes a search's splitter, else five shuffled folds; an integer does not shuffle.
        Both go by group if `fit` gets `groups`. Rows never held out, such as those of fold number
        -1, are left out of the climb; repeats are averaged.
    max_size, lookahead, patience, tol, max_members, allow_negative, n_bags, blend_space, clip
        The climb's options, as in `hill_climb`, but `blend_space` is "auto" by default.
    max_time : float, default=None
        Seconds for the whole fit, refits included. To keep to it, boosters get a higher learning
        rate, members are skipped, and fold models stand in for refits. One member always
        completes. With default members, spare time goes to variants of the boosters.
    max_predict_time : float, default=None
        Seconds in which to predict 1,000 rows. The climb seeks the best blend whose selected
        members' `member_predict_times_` add up to no more.
    predict_with : {"refit", "folds"}, default="refit"
        Refit the selected members on all rows, or average their fold models.
    keep_members : {"selected", "all"}, default="selected"
        Which members stay able to predict, for `member_predictions`. `predict` calls only the
        selected.
    on_error : {"raise", "drop"}, default="raise"
        What to do with a member that fails or predicts NaN. With default members, always "drop".
    memory : path or joblib.Memory, default=None
        Where finished work is kept, so that the same call resumes. Needs `random_state`.
    n_jobs : int, default=None
        Cores for the whole fit, members' threads included; -1 is all. None divides among a
        booster's folds the cores that it would take alone, and trains other members one at a time.
    random_state : int or RandomState, default=None
        Seeds the folds, the bags, and copies of any member or splitter left unseeded.
    verbose : int, default=0
        1 shows a progress bar, 2 a line for each member, candidate and move.

    Attributes
    ----------
    member_names_ : ndarray of shape (n_members,)
        Candidate 7 of a search named "xgb" is "xgb#7".
    member_scores_, counts_, weights_ : ndarray of shape (n_members,)
        Each member's out-of-fold score, its copies in the blend, and their share.
    member_params_ : list of dict
        What was sampled for each member, and any learning rate that `max_time` raised.
    member_n_rounds_, member_fit_times_ : ndarray of shape (n_members,)
        The round count at which it was stopped (else 0), and the seconds its folds took.
    member_predict_times_ : ndarray of shape (n_members,)
        The seconds in which it predicts 1,000 rows, measured on the last fold's model.
    estimators_ : list
        The selected members, fitted. One that was not refitted is a list of its fold models.
    named_estimators_ : Bunch
        The same, by name.
    oof_predictions_ : ndarray of shape (n_samples, n_members[, n_outputs])
        NaN for rows never held out.
    oof_score_ : float
        The blend's score on those predictions. The climb optimised it, so it is optimistic.
    heldout_score_ : float
        The score with each fold blended by weights climbed on the others; NaN for a single
        split, or if `max_time` ran out. It is not a nested estimate: stopping and searches saw
        every fold.
    history_ : list of dict
        The climb's moves, as in `HillClimbResult`.
    result_ : HillClimbResult
        The climb's whole result.
    cv_ : splitter or list of splits
        Gives the folds that were used.
    searches_ : dict
        Each search by name, with its `cv_results_` and `learning_curves_` but no refit.
    skipped_ : list of str
        The members for which `max_time` left no time.
    failures_ : dict
        Why each dropped member failed, by name.
    n_features_in_, feature_names_in_
        As usual in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from skclimb import HillClimbRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> blend = HillClimbRegressor([Ridge(0.1), KNeighborsRegressor(20)]).fit(X, y)
    >>> bool(blend.oof_score_ > blend.member_scores_.max())
    True
    """

    score = HillClimbEnsemble.score

    def predict(self, X: Table) -> np.ndarray:
        """Return the blend of the selected members' predictions."""
        predictions = self._selected_predictions(X)
        return self.result_.blend(predictions)


class HillClimbClassifier(ClassifierMixin, HillClimbEnsemble):
    """A blend of classifiers' probabilities, with integer counts climbed out of fold.

    Parameters and attributes are those of `HillClimbRegressor`, with these differences.

    Parameters
    ----------
    estimators : list, default=None
        Classifiers with `predict_proba`. A class that a fold lacks gets probability 0 from it.
    scoring : str or scorer, default=None
        None is log loss.
    cv : int, splitter, iterable of splits or array of fold numbers, default=None
        An integer or None gives stratified folds, unless `y` is multilabel.
    tune_decision : bool, default=True
        If `scoring` reads labels, as "f1" does, climb a smooth metric in its place and learn
        `decision_rule_`. False climbs `scoring` itself, and predicts the most probable label.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels. For a multilabel `y`, of several columns of 0 and 1, a list of them.
    decision_rule_ : dict or None
        What `predict` applies: a "threshold", "factors" or "cut_points", as in `HillClimbResult`.
        None is the most probable label, which stays unless a rule beats it on held-out folds.
    oof_predictions_ : ndarray of shape (n_samples, n_members[, n_classes or n_labels])
        With two classes, the probability of the greater label.
    rank_probabilities_ : ndarray of shape (2, n_knots)
        With ``blend_space="rank"``, which takes two classes only: the rising table that turns a
        blended rank back into a probability, distributed as the members' average is.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from skclimb import HillClimbClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> blend = HillClimbClassifier([GaussianNB(), KNeighborsClassifier()]).fit(X, y)
    >>> blend.predict_proba(X[:2]).shape
    (2, 3)
    """

    score = HillClimbEnsemble.score

    def __init__(
        self,
        estimators: Sequence[SupportsFit | tuple[str, SupportsFit | str]] | None = None,
        *,
        scoring: Scoring | None = None,
        cv: Cv = None,
        max_size: int = 100,
        lookahead: int = 2,
        patience: int | None = None,
        tol: float = 1e-7,
        max_members: int | None = None,
        allow_negative: bool = False,
        n_bags: int = 1,
        blend_space: str = "auto",
        clip: tuple[float | None, float | None] | None = None,
        tune_decision: bool = True,
        max_time: float | None = None,
        max_predict_time: float | None = None,
        predict_with: str = "refit",
        keep_members: str = "selected",
        on_error: str = "raise",
        memory: Memory = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimators,
            scoring=scoring,
            cv=cv,
            max_size=max_size,
            lookahead=lookahead,
            patience=patience,
            tol=tol,
            max_members=max_members,
            allow_negative=allow_negative,
            n_bags=n_bags,
            blend_space=blend_space,
            clip=clip,
            max_time=max_time,
            max_predict_time=max_predict_time,
            predict_with=predict_with,
            keep_members=keep_members,
            on_error=on_error,
            memory=memory,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.tune_decision = tune_decision

    @property
    def decision_rule_(self) -> dict[str, Any] | None:
        return self.result_.decision_rule

    def predict_proba(self, X: Table) -> np.ndarray:
        """Return the blend's probability for each of `classes_`, or for each label of several."""
        predictions = self._selected_predictions(X)
        blend = self.result_.blend(predictions)
        if hasattr(self, "rank_probabilities_"):
            blend = np.interp(blend, *self.rank_probabilities_)
        if self._is_multilabel():
            return blend
        if blend.ndim == 1:
            return np.column_stack([1 - blend, blend])
        return blend / blend.sum(axis=1, keepdims=True)  # members round in 32 bits

    def predict(self, X: Table) -> np.ndarray:
        """Return the label that `decision_rule_` chooses, or else the most probable."""
        check_is_fitted(self)
        if self.decision_rule_ is None and not self._is_multilabel():
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        blend = self.result_.blend(self._selected_predictions(X))
        return decide(
            blend, self.decision_rule_, self.classes_[0] if self._is_multilabel() else self.classes_
        )

    def _dataset(self, *args: Any) -> Dataset:
        data = super()._dataset(*args)
        if data.classes is None and data.multilabel_classes is None:
            raise ValueError(
                f"y has shape {data.y.shape}, but a blend of classifiers takes one label a row, or "
                "columns of 0 and 1. Wrap it in MultiOutputClassifier."
            )
        if self.blend_space == "rank" and (data.classes is None or len(data.classes) > 2):
            raise ValueError(
                "Beyond one label of two classes, ranks do not turn back into probabilities. Use "
                "blend_space='logit', or hill_climb if ranks are what you want."
            )
        return data

    def _select(self, *args: Any) -> None:
        super()._select(*args)
        if self.blend_space == "rank":
            selected = self.oof_predictions_[:, self.counts_ != 0]
            selected = selected[~np.isnan(selected[:, 0])]
            average = np.average(selected, axis=1, weights=abs(self.counts_[self.counts_ != 0]))
            self.rank_probabilities_ = _match_quantiles(
                self.result_.blend(list(selected.T)), average
            )


def _match_quantiles(ranks: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return a table from ranks to probabilities that rises strictly, and so keeps the AUC."""
    levels = np.linspace(0, 1, 257)
    knots, first = np.unique(np.quantile(ranks, levels), return_index=True)
    knots = np.concatenate([[knots[0] - 1], knots, [knots[-1] + 1]])
    values = np.concatenate([[0], np.quantile(probabilities, levels)[first], [1]])
    return np.array([knots, values * (1 - 1e-6) + np.linspace(0, 1e-6, len(values))])
