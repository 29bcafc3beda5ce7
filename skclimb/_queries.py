"""Rows that are ranked within queries: their codes, their weights and their NDCG."""

import numpy as np

from skclimb._targets import group_codes, read_numbers, read_weights
from skclimb._typing import Column


def read_queries(groups: Column | None, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return each row's query as a code from 0, having checked that the rows can be ranked."""
    if groups is None:
        raise ValueError(
            "Ranking needs each row's query. Pass them as groups, to fit and to score; inside "
            "scikit-learn's own cross-validation, enable metadata routing."
        )
    if y.ndim != 1 or y.min() < 0:
        raise ValueError("For ranking, y must hold one relevance of 0 or more for each row.")
    queries = group_codes(groups, len(y))
    if weights is not None and (query_weights(queries, weights)[queries] != weights).any():
        raise ValueError(
            "sample_weight differs within a query, but a ranking weighs whole queries. Give all "
            "rows of a query one weight."
        )
    return queries


def query_weights(queries: np.ndarray, weights: np.ndarray) -> np.ndarray:
    by_query = np.zeros(queries.max() + 1)
    by_query[queries] = weights
    return by_query


class Ndcg:
    """The mean NDCG of any scores for these rows. What does not depend on them is done once."""

    def __init__(
        self, y: Column, groups: Column | None, sample_weight: Column | None, k: int | None
    ) -> None:
        if k is not None and k < 1:
            raise ValueError(f"k must be None or 1 or more; got {k!r}.")
        self._gains = read_numbers(y, parse_text=False).astype(np.float64)
        weights = read_weights(sample_weight, len(self._gains))
        queries = read_queries(groups, self._gains, weights)
        # NumPy sorts 16 bits by radix, several times faster.
        self._queries = queries.astype(np.min_scalar_type(queries.max()))
        sizes = np.bincount(queries)
        places = np.arange(len(queries)) - np.repeat(sizes.cumsum() - sizes, sizes)
        self._is_first = places == 0
        discounts = (places < (k or np.inf)) / np.log2(places + 2)
        ideal = self._gains[self._order(self._gains)] * discounts
        best = np.add.reduceat(ideal, np.flatnonzero(self._is_first))
        shares = (best > 0) * (1 if weights is None else query_weights(queries, weights))
        with np.errstate(invalid="ignore"):
            scales = shares / shares.sum() / np.where(best, best, 1)
        #: What a gain of 1 is worth at each place in the sorted rows.
        self._worth = discounts * np.repeat(scales, sizes)

    def __call__(self, scores: np.ndarray) -> float:
        order = self._order(scores)
        ordered, gains = scores[order], self._gains[order]
        is_new = self._is_first.copy()
        is_new[1:] |= ordered[1:] != ordered[:-1]
        if not is_new.all():  # rows that tie share their places
            ties = is_new.cumsum() - 1
            gains = (np.bincount(ties, gains) / np.bincount(ties))[ties]
        return float(np.einsum("i,i", gains, self._worth))

    def _order(self, scores: np.ndarray) -> np.ndarray:
        """By query, and within it from the top."""
        order = np.argsort(-scores)
        return order[np.argsort(self._queries[order], kind="stable")]
