"""A Gaussian process, written as curves along many directions, for small tables."""
