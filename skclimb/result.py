"""What a climb found, and how to apply it to new predictions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skclimb._climb.blender import Blender
from skclimb._climb.predictions import Predictions
from skclimb._climb.reading.formats import RawPredictions
from skclimb._climb.reading.layout import Layout
from skclimb._climb.rules import decide, describe
from skclimb.summary import Summary


@dataclass(eq=False, repr=False, kw_only=True)
class HillClimbResult:
    """The blend that `hill_climb` found. Every score is "greater is better".

    Attributes
    ----------
    names : list
        The members' names; "member_0", "member_1", ... for an array.
    counts : ndarray of int, shape (n_members,)
        Copies of each member in the blend.
    weights : ndarray of shape (n_members,)
        `counts` divided by their sum.
    score : float
        The blend's score on the rows it was climbed on, so it is optimistic.
    member_scores : ndarray of shape (n_members,)
        Each member's score as a blend of one (so after any `clip`).
    average_score : float
        The score of the plain average of all members.
    drop_losses : ndarray of shape (n_members,)
        The score lost if a member is removed and the others keep their counts: 0 if it is not
        selected, NaN if no blend would remain.
    heldout_score : float or None
        The score of all held-out rows together, each blended with weights climbed on the other
        folds. None without `cv`; NaN with fewer than two usable folds.
    history : list of dict
        One entry per move, starting with the best single member: "added" and "subtracted"
        (lists of names), "size" (copies in the blend), "score", "kept" (True at the blend that
        was kept) and "bag". Bags follow one another, numbered from 0, each with its own kept
        blend; the result averages those.
    classes : ndarray or None
        The sorted labels; None for a regression.
    scoring : str
        The metric's name.
    decision_rule : dict or None
        How `predict_labels` decides, with one entry: the "threshold" above which the greater of
        two labels is chosen; "factors" by which the classes' probabilities are multiplied; or
        "cut_points" on the expected label. None takes the most probable label. All the scores
        above are of this rule's labels.
    blend_space : str
        Where the members are averaged; never "auto".
    """

    names: list[Hashable]
    counts: np.ndarray
    score: float
    member_scores: np.ndarray
    average_score: float
    drop_losses: np.ndarray
    heldout_score: float | None
    history: list[dict[str, Any]]
    classes: np.ndarray | None
    scoring: str
    decision_rule: dict[str, Any] | None = None
    _details: dict[str, Any]  # plain values only, so that a pickle names no private class

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_recipe" in state:  # its name in 0.1.0
            self._details = vars(self).pop("_recipe")

    @property
    def weights(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def blend_space(self) -> str:
        return self._details["blender"]["space"]

    def predict(self, new_predictions: RawPredictions) -> np.ndarray:
        """Blend the members' predictions for new rows.

        Parameters
        ----------
        new_predictions : array, DataFrame or mapping
            As for `hill_climb`. Members and their labelled columns are matched by name, in any
            order, and only the selected members are needed. An array holds all members, in their
            original order.

        Returns
        -------
        ndarray of float64, shaped like one member's predictions
            Probabilities, for a classification. Rows that are NaN for every selected member stay
            NaN.
        """
        predictions = self._read(new_predictions, np.flatnonzero(self.counts).tolist())
        width, probabilities = self._details["width"], self._details["probabilities"]
        both_classes = self.classes is not None and (width, predictions.width) == (1, 2)
        if predictions.width != width and not both_classes:
            raise ValueError(
                f"Each member predicts {predictions.width} column(s), but the climb saw {width}."
            )
        predicted = predictions.predicted_rows()
        checked = predictions if predicted.all() else predictions.take(np.flatnonzero(predicted))
        multiclass = both_classes or self._details["blender"]["multiclass"]
        checked.check(probabilities=probabilities, multiclass=multiclass)
        if not both_classes:
            return self.blend(predictions.members)
        blend = self.blend(predictions.column(1).members)
        return np.column_stack([1 - blend, blend])

    def predict_labels(self, new_predictions: RawPredictions) -> np.ndarray:
        """Blend the members' probabilities for new rows, and apply `decision_rule`.

        Parameters
        ----------
        new_predictions : array, DataFrame or mapping
            As for `predict`, with no row of NaN.

        Returns
        -------
        ndarray of labels
        """
        if self.classes is None:
            raise ValueError(
                "This climb was a regression, so it has no labels. Use predict, or climb with a "
                "classification metric such as scoring='f1'."
            )
        blend = self.predict(new_predictions)
        if np.isnan(blend).any():
            raise ValueError(
                "Some rows are NaN for every member, so they have no label. Drop them."
            )
        blend = blend[:, 1] if (self._details["width"], blend.ndim) == (1, 2) else blend
        return decide(blend, self.decision_rule, self.classes)

    def blend(self, selected: Sequence[ArrayLike]) -> np.ndarray:
        """Blend the selected members' predictions, without `predict`'s matching and checks.

        Parameters
        ----------
        selected : sequence of arrays
            One for each member whose count is not zero, in the order of `names`. With two
            classes, each is the probability of the greater label.

        Returns
        -------
        ndarray of float64, shaped like one of them
        """
        counts = self.counts[self.counts != 0].tolist()
        if len(selected) != len(counts):
            raise ValueError(f"Expected {len(counts)} selected members; got {len(selected)}.")
        blender = Blender(**self._details["blender"])
        return blender.blend(map(np.asarray, selected), counts, self._details["knots"])

    def summary(self) -> Summary:
        """Tabulate the members, and set the blend beside the best of them and their average.

        Returns
        -------
        Summary
        """
        best = int(self.member_scores.argmax())
        footer = {"blend": self.score}
        if self.heldout_score is not None:
            footer["blend, held out"] = self.heldout_score
        footer[f"best single member ({self.names[best]})"] = float(self.member_scores[best])
        footer["plain average"] = self.average_score
        columns = {
            "member": self.names,
            "score": self.member_scores,
            "count": self.counts,
            "weight": self.weights,
            "drop_loss": self.drop_losses,
        }
        notes = describe(self.decision_rule, np.asarray(self.classes))
        if stand_in := self._details.get("stand_in"):
            notes.append(
                f"The climb followed {stand_in}, which is smooth, in place of {self.scoring}"
            )
        return Summary(columns, footer, self.scoring, notes)

    def __repr__(self) -> str:
        return (
            f"<HillClimbResult: {np.count_nonzero(self.counts):,} of {len(self.names):,} members, "
            f"{self.scoring} {self.score:.6g}>"
        )

    def _read(self, raw: RawPredictions, members: Sequence[int]) -> Predictions:
        """Some of the members, from predictions in any form that the climb could have read."""
        labels = None if self.classes is None else self.classes.tolist()
        layout = Layout(**self._details.get("layout", {"labels": labels}))
        return layout.read(raw, self.names, members)
