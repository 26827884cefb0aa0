import numpy as np
import polars as pl
import pytest

from gvpnet.estimators import sampling


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 3000)


@pytest.fixture(scope="session")
def rows():
    """Sorted by the target, so that no chunk looks like the whole."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.uniform(-1, 1, (3, 12_000))
    site = rng.choice(["north", "south", "west"], 12_000)
    y = np.sin(2 * a + b) + 0.5 * (site == "west") + 0.4 * noise
    return pl.DataFrame({"a": a, "b": b, "site": site, "y": y}).sort("y")


@pytest.fixture(scope="session")
def cluster():
    distributed = pytest.importorskip("distributed", reason="missing: dask")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster
