"""Hill climbing on a library of predictions. Nothing here sees an estimator."""
