"""Preparing folds: the checked data, its splits, and the preprocessing fitted on each."""
