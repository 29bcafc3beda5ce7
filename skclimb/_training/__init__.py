"""Training one estimator on folds: what the search and the blends have in common."""
