"""Kernels give the walk the loss of candidate blends, each in the cheapest exact way."""
