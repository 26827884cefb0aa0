"""What every experiment shares: its command line, its tables and its marks for spread."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from gvpnet._types import Floats

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
MARKERS = "osD^vP"


def main(name: str, run: Callable[[bool], Figure], argv: Sequence[str] | None = None) -> None:
    """Call ``run(quick)``, which prints its tables, and save the figure that it returns."""
    parser = argparse.ArgumentParser(prog=f"python -m experiments.{name}", description=run.__doc__)
    parser.add_argument("--out", type=Path, help="folder for the figure (default: docs/images)")
    parser.add_argument("--quick", action="store_true", help="a tiny run, to see that it works")
    args = parser.parse_args(argv)
    if args.quick and args.out is None:
        parser.error("--quick needs --out, so that it does not replace the docs' figure")
    folder = args.out or IMAGES
    folder.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):  # The matrices are too small to gain from threads.
        figure = run(args.quick)
    path = folder / f"open-{name.replace('_', '-')}.png"
    figure.savefig(path, dpi=90, metadata={"Software": None})
    print(path)


def print_table(
    title: str, rows: Sequence[object], columns: Sequence[object], values: Floats, digits: int = 2
) -> None:
    """Print Markdown of the mean ± standard deviation of ``values``, (seeds, rows, columns)."""
    print("|", " | ".join(map(str, [title, *columns])), "|")
    print("|---" * (len(columns) + 1) + "|")
    for row, means, spreads in zip(rows, values.mean(0), values.std(0, ddof=1), strict=True):
        cells = [f"{m:z.{digits}f} ± {s:.{digits}f}" for m, s in zip(means, spreads, strict=True)]
        print("|", " | ".join([str(row), *cells]), "|")
    print()


def dot_plot(
    ax: Axes, rows: Sequence[str], columns: Sequence[str], values: Floats, colours: Sequence[str]
) -> None:
    """Draw the same table as ``print_table``: a band for each row, a marker for each column."""
    bands = np.arange(len(rows))
    for index, shift in enumerate(np.linspace(-0.3, 0.3, len(columns))):
        ax.errorbar(
            values[..., index].mean(0),
            bands + shift,
            xerr=values[..., index].std(0, ddof=1),
            fmt=MARKERS[index],
            markersize=4.5,
            color=colours[index],
            label=columns[index],
        )
    for band in bands[::2]:
        ax.axhspan(band - 0.5, band + 0.5, color="0.95", zorder=0)
    ax.set_yticks(bands, rows)
    ax.set_ylim(len(rows) - 0.5, -0.5)


def line_with_spread(ax: Axes, x: Sequence[float], values: Floats, colour: str, label: str) -> None:
    """Draw the mean ± standard deviation of ``values``, (seeds, len(x))."""
    mean, spread = values.mean(0), values.std(0, ddof=1)
    ax.plot(x, mean, "o-", markersize=3.5, color=colour, label=label)
    ax.fill_between(x, mean - spread, mean + spread, color=colour, alpha=0.2, linewidth=0)


def legend_below(ax: Axes, columns: int = 2) -> None:
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=columns, frameon=False)
