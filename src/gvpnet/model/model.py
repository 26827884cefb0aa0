"""The fitted model: a network, with the names and the evidence that belong to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from gvpnet._types import Bools, Floats
from gvpnet.drift.reference import Reference
from gvpnet.errors import InputError
from gvpnet.model.columns import Columns, require_finite
from gvpnet.model.lens import ModelLens
from gvpnet.model.records import Calibration, Training
from gvpnet.model.summary import summarise
from gvpnet.network import Network

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What ``load`` returns, and what a fitted estimator holds as ``model_``.

    Methods take a pandas or polars frame, whose columns are matched by name, or an array or a
    list of rows in the order of ``columns.names``. Results have an axis of outputs only if there
    are several targets.
    """

    network: Network
    columns: Columns
    targets: tuple[str, ...]
    method: str
    """How it was fitted: "gvp", "pursuit" or "parallel"."""
    training: Training
    calibration: Calibration
    notes: tuple[str, ...] = ()
    """What the fit decided or warned of."""
    reference: Reference | None = None
    """The training rows, as ``DriftMonitor`` compares new rows with them."""

    @property
    def lens(self) -> ModelLens:
        """How ``DriftMonitor`` reads directions and predictions."""
        return ModelLens(self)

    @property
    def network_(self) -> Network:
        """The network, under the name that it has on an estimator."""
        return self.network

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the predictions, of shape (rows[, outputs])."""
        return self._ask(self.network.predict, X, n_jobs)

    def gradient(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return the smooth network's slopes in original units: (rows[, outputs], inputs)."""
        return self._ask(self.network.gradient, X, n_jobs)

    def contributions(self, X: Any, *, n_jobs: int | None = None) -> Floats:
        """Return what each term adds to the intercept: (rows, terms[, outputs])."""
        return self._ask(self.network.contributions, X, n_jobs)

    def outside(self, X: Any) -> Bools:
        """Flag the rows with an input beyond its training range."""
        return self._ask(self.network.outside, X)

    def summary(self) -> str:
        """Describe the fit: its errors beside a linear model's, and its directions by name."""
        return summarise(
            self.network,
            self.columns.names,
            self.targets,
            self.method,
            self.training,
            self.calibration,
            self.notes,
        )

    def __repr__(self) -> str:
        return (
            f"<gvpnet.Model {self.method}: inputs={len(self.columns)}, "
            f"targets={list(self.targets)}, terms={len(self.network.terms)}>"
        )

    def _ask(self, method: Callable[..., _Result], X: Any, *arguments: Any) -> _Result:
        """Let the network check the values as it goes, and name the column if it refuses one."""
        rows = self.columns.encode(X, check_finite=False)
        try:
            return method(rows, *arguments)
        except InputError as error:
            refusal = error
        require_finite(rows, self.columns.names)
        self._require_inside(rows)
        raise refusal

    def _require_inside(self, rows: Floats) -> None:
        lower, upper = self.network.lower, self.network.upper
        if (outside := self.network.outside(rows)).any():
            row = outside.argmax()
            column = ((rows[row] < lower) | (rows[row] > upper)).argmax()
            raise InputError(
                f"Column {self.columns.names[column]!r} is {rows[row, column]} in row {row} "
                f"(counting from 0), outside the training range {lower[column]} to "
                f"{upper[column]}. Drop the row, or fit with extrapolation 'flat' or 'linear'."
            )
