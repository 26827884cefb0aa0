"""One curve along one direction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.network.arrays import sealed

KINDS = ("smooth", "detail", "group", "gvp", "interpolating")


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """The function ``np.interp((x - origin) @ direction, knots, values)``.

    The origin, and what happens beyond the end knots, belong to the ``Network``.
    """

    direction: Floats
    """Shape (inputs,), in the columns' own units."""
    knots: Floats
    """Shape (knots,), strictly increasing. One knot makes a constant."""
    values: Floats
    """Shape (knots,) for one output, (knots, outputs) for several."""
    kind: str = "smooth"
    """The stage that fitted it: "smooth", "detail", "group", "gvp" or "interpolating"."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"A term's kind must be one of {KINDS}, not {self.kind!r}.")
        knots = sealed(self.knots, "A term's knots")
        values = sealed(self.values, "A term's values", (1, 2))
        if len(values) != len(knots):
            raise InputError(
                f"A term needs one value per knot, but has {len(values)} for {len(knots)} knots."
            )
        if not (knots[1:] > knots[:-1]).all():
            raise InputError("A term's knots must strictly increase. Sort them and merge ties.")
        object.__setattr__(self, "direction", sealed(self.direction, "A term's direction"))
        object.__setattr__(self, "knots", knots)
        object.__setattr__(self, "values", values[:, 0] if values.shape[1:] == (1,) else values)

    @property
    def table(self) -> Floats:
        """The values with shape (knots, outputs), even for one output."""
        return self.values.reshape(len(self.knots), -1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.direction, self.knots, self.values, self.kind)

    def __repr__(self) -> str:
        direction = np.array2string(self.direction, precision=4, threshold=12, separator=", ")
        return f"<{self.kind} Term: {len(self.knots):,} knots along {direction}>"
