"""Kernels give the walk the loss after each move, each in the cheapest exact way."""
