"""F(u): the mean squared test error of the GVP model along a direction (§5.2, §5.3).

Each function takes one direction and returns a float, or (directions, inputs) and returns an array.
A direction costs one sort. Training rows that tie along it share a knot, at their mean target.
"""

from typing import Any, Literal

from numpy.typing import ArrayLike

from gvpnet.errors import InputError
from gvpnet.theory.splits import SplitTable, as_directions


def hold_out_error(
    X: ArrayLike,
    y: ArrayLike,
    w: ArrayLike,
    test: ArrayLike,
    *,
    extension: Literal["flat", "linear"] = "flat",
    n_jobs: int | None = None,
) -> Any:
    """Return F of eq 55 at the ``test`` rows (a mask or row numbers), trained on the others.

    ``w`` is one direction, or (directions, inputs) for an array of errors. Past the last training
    row the curve is level, or with ``extension="linear"`` keeps its slope, so that F is unbounded.
    """
    if extension not in ("flat", "linear"):
        raise InputError(f"extension must be 'flat' or 'linear', not {extension!r}.")
    if test is None:
        raise InputError("test must name the rows to hold out. Or use leave_one_out_error.")
    return _along(SplitTable(X, y, test, linear=extension == "linear"), w, n_jobs)


def leave_one_out_error(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, *, n_jobs: int | None = None
) -> Any:
    """Return the mean squared error of predicting each row from the curve through the others.

    ``w`` is one direction, or (directions, inputs) for an array of errors. A row that ties with
    others is predicted by their mean.
    """
    return _along(SplitTable(X, y), w, n_jobs)


def leave_k_out_error(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, k: int, *, n_jobs: int | None = None
) -> Any:
    """Return the exact mean of ``hold_out_error`` over every test set of ``k`` rows (§5.3).

    ``w`` is one direction, or (directions, inputs) for an array of errors. No set is listed: a
    direction costs rows times k squared, which may be up to a billion.
    """
    return _along(SplitTable(X, y, k=k), w, n_jobs)


def _along(table: SplitTable, w: ArrayLike, n_jobs: int | None) -> Any:
    directions = as_directions(w, table.rows.shape[1])
    errors = table.errors(directions.reshape(-1, directions.shape[-1]), n_jobs)
    return float(errors[0]) if directions.ndim == 1 else errors
