"""A Gaussian process on logarithmic scales, and the terms that learn it."""
