"""Benchmark tables and their folds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

FOLDS = 5


@dataclass(frozen=True)
class Split:
    """One fold of a table. Classes are numbered from 0."""

    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    classify: bool


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    classify: bool

    @property
    def numeric(self) -> bool:
        """Whether every input is a number, with no gaps."""
        return self.X.select_dtypes("category").empty and not self.X.isna().any(axis=None)

    def split(self, fold: int) -> Split:
        test = np.arange(len(self.y)) % FOLDS == fold
        return Split(self.X[~test], self.y[~test], self.X[test], self.y[test], self.classify)


def read_table(path: Path) -> Table:
    """Read a CSV file. Its last column holds classes if it is text or is named "class"."""
    frame = pd.read_csv(path, low_memory=False)
    X, target = frame.iloc[:, :-1], frame.iloc[:, -1]
    if target.isna().any():
        raise ValueError(f"the target {target.name!r} has gaps; remove those rows")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    classify = not pd.api.types.is_numeric_dtype(target) or target.name.lower() == "class"
    y = pd.factorize(target, sort=True)[0] if classify else target.to_numpy(dtype=float)
    return Table(path.stem, X, y, classify)
