"""How one of the user's columns becomes features: the numbers that a network reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gvpnet._levels import level_codes
from gvpnet._types import Floats
from gvpnet.model.cells import SECONDS_PER_DAY, Cells
from gvpnet.model.frames import all_finite, require_finite


@dataclass(frozen=True)
class Feature:
    """One input of the network."""

    column: int
    """Its source, as an index into ``Columns.names``."""
    kind: str
    """"number", "date" (days since 1970), "gap" or "level" (0 or 1), or "code" (level's index)."""
    label: str
    default: float
    """Its value for a gap in a number or date, or for a level that training did not see."""
    level: int | None = None
    """For a "level": which of its column's levels it marks."""

    def show(self, value: float) -> str:
        if self.kind != "date":
            return f"{value:.10g}"
        return str(np.datetime64(round(value * SECONDS_PER_DAY), "s")).removesuffix("T00:00:00")

    @property
    def is_quantity(self) -> bool:
        """Whether it is a number or a date, and so has a range and a slope."""
        return self.kind in ("number", "date")


@dataclass(frozen=True)
class Column:
    """What training showed of one column."""

    name: str
    kind: str = "number"
    """"number", "date" or "category"."""
    fill: float = 0.0
    """The median, which stands in for a gap in a number or date."""
    gaps: bool = False
    """Whether a number or date had gaps, and so has a feature that marks them."""
    levels: tuple[str | None, ...] = ()
    """A category's levels, sorted. None, the last if it occurs, is the gap."""
    indicated: tuple[int, ...] = ()
    """The levels that have a feature of their own."""
    shares: tuple[float, ...] = ()
    """For each indicated level, the value of its feature at a level that training did not see."""

    @property
    def coded(self) -> bool:
        """Whether indicators leave levels alike, so that a feature must number them."""
        return len(self.levels) > len(self.indicated) + 1

    def features(self, index: int) -> list[Feature]:
        if self.kind != "category":
            gap = Feature(index, "gap", f"{self.name} is missing", 1.0)
            return [Feature(index, self.kind, self.name, self.fill)] + [gap] * self.gaps
        indicators = [
            Feature(index, "level", self._level_label(level), share, level)
            for level, share in zip(self.indicated, self.shares, strict=True)
        ]
        return indicators + [Feature(index, "code", self.name, -1.0)] * self.coded

    def encode(self, cells: Cells) -> tuple[list[Floats], str | None]:
        """Return each feature's values, and a note on cells that training did not prepare for."""
        if self.kind == "category":
            return self._encode_levels(cells)
        return self.encode_numbers(cells.numbers(self.kind))

    def encode_numbers(self, values: Floats) -> tuple[list[Floats], str | None]:
        if not self.gaps and all_finite(values):
            return [values], None
        require_finite(values[:, None], (self.name,), gaps=True)
        gaps = np.isnan(values)
        filled = np.where(gaps, self.fill, values)
        if self.gaps:
            return [filled, gaps.astype(np.float64)], None
        return [filled], (
            f"Column {self.name!r} has a gap in {_rows(gaps.sum())}, and had none in training. "
            f"Used its median, {self.features(0)[0].show(self.fill)}."
        )

    def of_codes(self, codes: Floats) -> list[Floats]:
        """A category's features at these levels' places, where -1 is an unseen level."""
        indicators = [
            np.where(codes < 0, share, codes == level)
            for level, share in zip(self.indicated, self.shares, strict=True)
        ]
        return indicators + [codes] * self.coded

    def _encode_levels(self, cells: Cells) -> tuple[list[Floats], str | None]:
        words, places = cells.words
        codes = np.array([self.code_of.get(word, -1) for word in words], dtype=np.float64)
        values = [feature[places] for feature in self.of_codes(codes)]
        if not (codes < 0).any():
            return values, None
        example = words[int(np.argmax(codes < 0))]
        return values, (
            f"Column {self.name!r} has a level that training did not see in "
            f"{_rows((codes < 0)[places].sum())}, such as "
            f"{'a gap' if example is None else repr(example[:60])}. Used the average level."
        )

    @cached_property
    def code_of(self) -> dict[str | None, int]:
        return level_codes(self.levels)

    def _level_label(self, level: int) -> str:
        word = self.levels[level]
        return f"{self.name} is missing" if word is None else f"{self.name} = {word}"


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"
