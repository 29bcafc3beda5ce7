"""The search behind `skclimb.search`: its candidates, their race and its results."""
