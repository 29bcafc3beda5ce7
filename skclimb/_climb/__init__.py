"""Hill climbing on members' predictions. Nothing here sees an estimator."""
