"""Training one estimator on folds, and scoring it."""
