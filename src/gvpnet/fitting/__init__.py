"""Solvers on plain arrays, each returning a result object."""
