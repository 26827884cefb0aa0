"""The Generic Vector Projection model as a scikit-learn regressor."""

from numbers import Integral
from typing import Any

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.estimators.base import NetworkRegressor
from gvpnet.fitting.gvp import fit_gvp
from gvpnet.fitting.gvp_search import CRITERIA
from gvpnet.fitting.result import Fit, RunOptions, Sample, Task
from gvpnet.network.arrays import sealed


class GVPRegressor(NetworkRegressor):
    """One curve through the training rows, along one direction (Ness's GVP model).

    Rows are projected on the direction and sorted, and the curve joins their targets with
    straight lines. Rows that tie are fitted by their weighted mean, with a ``FitWarning`` if
    their targets differ.

    Parameters
    ----------
    direction : "search", "random" or array of shape (inputs,), default "search"
        "search" looks on the sphere for the least ``criterion``. "random" draws a direction
        uniformly in standardised inputs. An array is in the columns' own units.
    leave_out : int or "auto", default 0
        Average the curves through all subsets that leave out this many knots. Above 0 the curve
        is smoother, and no longer passes through the rows. "auto" chooses the number by
        leave-one-out error.
    criterion : "leave-one-out" or "hold-out", default "leave-one-out"
        The error that the search lowers. "hold-out" scores a quarter of the rows.
    extrapolation : "flat", "linear" or "error", default "flat"
        Beyond its end knots the curve is level, or keeps its end slopes. "error" refuses rows
        outside the training box.
    n_jobs : int, optional
        The number of threads, by default one per core. The result does not depend on it.
    random_state : int, RandomState or None, default 0
        Seeds the folds, the random direction and the search.

    Attributes
    ----------
    network_ : Network
        Its one term holds the ``direction``, ``knots`` and ``values``.
    model_ : Model
        The network with its column names and its errors on rows left out of the fit.
    """

    _method = "gvp"

    def __init__(
        self,
        direction: Any = "search",
        leave_out: int | str = 0,
        *,
        criterion: str = "leave-one-out",
        extrapolation: str = "flat",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.direction = direction
        self.leave_out = leave_out
        self.criterion = criterion
        self.extrapolation = extrapolation
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_sample(self, sample: Sample, options: RunOptions, task: Task) -> Fit:
        if not isinstance(self.criterion, str) or self.criterion not in CRITERIA:
            raise InputError(
                f"criterion must be 'leave-one-out' or 'hold-out'; got {self.criterion!r}."
            )
        return fit_gvp(
            sample,
            options,
            direction=_checked_direction(self.direction, sample.inputs.shape[1]),
            leave_out=_checked_leave_out(self.leave_out),
            criterion=self.criterion,
        )


def _checked_direction(direction: Any, inputs: int) -> str | Floats:
    if isinstance(direction, str) and direction in ("search", "random"):
        return direction
    if direction is None or isinstance(direction, str | dict):
        raise InputError(
            f"direction must be 'search', 'random' or one number per column; got {direction!r}."
        )
    vector = sealed(direction, "direction")
    if len(vector) != inputs:
        raise InputError(
            f"direction has {len(vector)} entries, but X has {inputs} feature(s). "
            "Give one number per column, or with categories or gaps one per encoded feature."
        )
    if not vector.any():
        raise InputError("direction is all zeros. Give at least one column a nonzero entry.")
    return vector


def _checked_leave_out(leave_out: Any) -> int | str:
    if isinstance(leave_out, str) and leave_out == "auto":
        return leave_out
    if isinstance(leave_out, bool) or not isinstance(leave_out, Integral) or int(leave_out) < 0:
        raise InputError(f"leave_out must be 'auto' or a whole number from 0; got {leave_out!r}.")
    return int(leave_out)
