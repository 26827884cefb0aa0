"""Simulate water flow through a borehole, as a table to fit and a table to predict.

The formula and its input ranges are the borehole function of Harper and Gupta (1983), as used
by Morris, Mitchell and Ylvisaker, "Bayesian Design and Analysis of Computer Experiments: Use of
Derivatives in Surface Prediction", Technometrics 35 (1993).

    python examples/borehole.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

RANGES = {
    "well_radius": (0.05, 0.15),  # m
    "influence_radius": (100, 50_000),  # m
    "upper_transmissivity": (63_070, 115_600),  # m^2/year
    "upper_head": (990, 1_110),  # m
    "lower_transmissivity": (63.1, 116),  # m^2/year
    "lower_head": (700, 820),  # m
    "well_length": (1_120, 1_680),  # m
    "conductivity": (9_855, 12_045),  # m/year
}


def flow(rows: np.ndarray) -> np.ndarray:
    """Return cubic metres a year, for rows whose columns are in the order of RANGES."""
    well, influence, upper, upper_head, lower, lower_head, length, conductivity = rows.T
    spread = np.log(influence / well)
    resistance = 1 + 2 * length * upper / (spread * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (spread * resistance)


def write_table(path: Path, count: int, seed: int) -> None:
    low, high = np.transpose(list(RANGES.values()))
    rows = np.random.default_rng(seed).uniform(low, high, (count, len(RANGES)))
    table = np.column_stack([rows, flow(rows)])
    header = ",".join([*RANGES, "flow"])
    np.savetxt(path, table, fmt="%.10g", delimiter=",", header=header, comments="")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write borehole.csv and new.csv.")
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "borehole.csv", 500, seed=0)
    write_table(folder / "new.csv", 8, seed=1)


if __name__ == "__main__":
    main()
