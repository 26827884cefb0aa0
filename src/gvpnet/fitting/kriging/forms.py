"""Chooses whether a process becomes waves or fans, and on a long table whether it is worth either.

Each function takes a rival's RMSE on all the table's outputs.
"""

import numpy as np

from gvpnet._types import Floats
from gvpnet.fitting.kriging import by_fans, by_waves
from gvpnet.fitting.kriging.covariance import Covariance, leave_one_out_errors, through_root
from gvpnet.fitting.kriging.part import Part
from gvpnet.fitting.kriging.process import Process
from gvpnet.fitting.kriging.selection import telling_rows
from gvpnet.fitting.kriging.tuning import Tuning, retuned

_FINEST_FAN_ERROR = 1e-3
"""Below this RMSE, a fan's straight pieces err more than waves do."""
_COARSE_ERROR = 0.02
"""Above this RMSE, fans do so much better on thousands of rows that waves are not tried."""
_WORTH_TRYING, _WORTH_KEEPING = 0.7, 0.9
"""Over the waves' errors: the exact process's, and then the fans', which take many more terms."""
_FORECAST_ROWS = 1500
_LOSS_AS_TERMS = 2.0
"""As terms, a nearly exact process errs about this many times as much."""
_MARGIN_IF_NOISY = 1.17
"""The forecast runs low as the error nears the noise, and fans make a fit several times longer."""
_WORTH_MIXING = 1.25
"""Over the rival's RMSE. Leaving a row out overstates the error, as chosen rows keep away from it,
and a process that is only as good as its rival still improves their mixture."""


def waves_or_fans(part: Part, tuning: Tuning, waves: Process, rival: Floats, seed: int) -> Process:
    """Fans, where the waves' few directions cost much of what the exact process would give."""
    wanted = np.minimum(_WORTH_TRYING * waves.errors, rival[part.outputs])
    wanted[np.minimum(waves.errors, rival[part.outputs]) < _FINEST_FAN_ERROR] = 0.0
    if not (by_fans.suit(part) and wanted.any()):
        return waves
    longer = telling_rows(part, tuning.covariance, by_fans.MOST_ROWS)
    fans = by_fans.fit_fans(longer, tuning, seed, wanted)
    if fans and np.mean(fans.held_out_errors() / waves.held_out_errors()) < _WORTH_KEEPING:
        return fans
    return waves


def of_long_table(
    part: Part, tuning: Tuning, rival: Floats, likely: bool, seed: int
) -> Process | None:
    """``likely`` says that there are other signs of little noise than the forecast."""
    forecast, wanted = _forecast(part, tuning.covariance), rival[part.outputs]
    coarse = by_fans.suit(part) and (forecast > _COARSE_ERROR).all()
    margin = (1.0 if likely else _MARGIN_IF_NOISY) if coarse else _LOSS_AS_TERMS
    if not (margin * forecast < wanted).any():
        return None
    part = telling_rows(part, tuning.covariance, (by_fans if coarse else by_waves).MOST_ROWS)
    tuning = retuned(tuning, part.rows, part.problem.n_jobs)
    if coarse:
        return by_fans.fit_fans(part, tuning, seed, _WORTH_MIXING * wanted)
    return waves_or_fans(part, tuning, by_waves.fit_waves(part, tuning, seed), rival, seed)


def _forecast(part: Part, covariance: Covariance) -> Floats:
    """Each output's RMSE with all the part's rows, from how it falls as fewer rows are doubled."""
    rows, half = part.rows.take(slice(_FORECAST_ROWS)), slice(_FORECAST_ROWS // 2)
    solved, root = rows.solve(covariance, covariance.noise, part.problem.n_jobs)
    inner = root[half, half]
    errors = leave_one_out_errors((solved, root))
    before = leave_one_out_errors((through_root(inner, rows.targets[half]), inner))
    fall = np.minimum(errors / (before + 1e-300), 1.0)
    return errors * fall ** np.log2(len(part) / _FORECAST_ROWS)
