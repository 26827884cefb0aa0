"""A Gaussian process on logarithmic scales or on a grid, and the terms that learn it."""
