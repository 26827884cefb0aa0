"""The linear program behind the tests of one unit and of an ordering."""

import numpy as np
from scipy.optimize import linprog

from gvpnet._types import Floats, Ints
from gvpnet.errors import InputError

_TOLERANCE = 1e-10
_BATCH = 200


def least_excess(A: Floats, b: Floats, floor: float, reach: float | None) -> tuple[Floats, Ints]:
    """Minimise the largest entry of ``A @ v - b``, down to ``floor``, with each |v_i| ≤ ``reach``.

    Return v, and the constraints that stop it doing better. Few of them matter, so the solver
    sees only a batch at first, and then those that its answers break.
    """
    active = np.arange(0, len(A), max(len(A) // _BATCH, 1))
    while True:
        result = linprog(
            np.append(np.zeros(A.shape[1]), 1.0),
            A_ub=np.column_stack([A[active], -np.ones(len(active))]),
            b_ub=b[active],
            bounds=[(-reach if reach else None, reach)] * A.shape[1] + [(floor, None)],
            options={
                "primal_feasibility_tolerance": _TOLERANCE,
                "dual_feasibility_tolerance": _TOLERANCE,
            },
        )
        if not result.success:
            raise InputError(
                f"The linear program failed: {result.message} Drop columns that nearly repeat."
            )
        excess = A @ result.x[:-1] - b - result.x[-1]
        excess[active] = 0.0
        worst = np.argsort(excess)[-_BATCH:]
        broken = worst[excess[worst] > _TOLERANCE]
        if not len(broken):
            return result.x[:-1], active[result.ineqlin.marginals < 0]
        active = np.concatenate([active, broken])
