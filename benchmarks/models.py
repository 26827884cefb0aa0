"""Every model that runs on tables, by the name that it has on the benchmark page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import gvpnet
from benchmarks import peers
from benchmarks.data import Split
from benchmarks.records import Skipped
from benchmarks.trials import Trial, try_estimator
from gvpnet.errors import InputError


@dataclass(frozen=True)
class Model:
    run: Callable[[Split], Trial]
    slow: bool = False  # Runs on fold 0 alone unless asked.
    max_rows: float = inf  # Of the whole table.


def _peer(build: Callable[[Split], Any]) -> Callable[[Split], Trial]:
    return lambda s: try_estimator(build(s), s.X, s.y, s.X_test, s.classify)


def _ours(family: str, **settings: Any) -> Callable[[Split], Trial]:
    def run(split: Split) -> Trial:
        name = family + ("Classifier" if split.classify else "Regressor")
        if not hasattr(gvpnet, name):
            raise Skipped(f"gvpnet has no {name}")
        model = getattr(gvpnet, name)()
        known = model.get_params()
        if unknown := settings.keys() - known.keys():
            raise Skipped(f"{name} has no setting {', '.join(unknown)}")
        model.set_params(**settings, **({"n_jobs": 1} if "n_jobs" in known else {}))
        try:
            return try_estimator(model, split.X, split.y, split.X_test, split.classify)
        except InputError as refusal:
            raise Skipped(refusal) from refusal

    return run


OURS = {
    "parallel": Model(_ours("ParallelGVP")),
    "parallel_smooth": Model(_ours("ParallelGVP", interpolate=False)),
    "pursuit": Model(_ours("ProjectionPursuit")),
    "pursuit5": Model(_ours("ProjectionPursuit", n_terms=5)),
    "gvp": Model(_ours("GVP")),
}
PEERS = {
    "linear": Model(_peer(peers.linear)),
    "ppr1": Model(partial(peers.ppr, terms=1, max_terms=1)),
    "ppr5": Model(partial(peers.ppr, terms=5, max_terms=8)),
    "ppr10": Model(partial(peers.ppr, terms=10, max_terms=12)),
    "lgbm": Model(_peer(peers.lgbm)),
    "lgbm_es": Model(_peer(peers.lgbm_es)),
    "mlp": Model(_peer(peers.mlp)),
    "mlp_noes": Model(_peer(partial(peers.mlp, early_stopping=False)), max_rows=2000),
    "skpp": Model(_peer(peers.skpp), max_rows=2000),
    "ebm": Model(_peer(peers.ebm), slow=True),
    "gp": Model(_peer(peers.gp), slow=True, max_rows=1200),
    "aplr": Model(_peer(peers.aplr), slow=True, max_rows=2000),
}
MODELS = OURS | PEERS
