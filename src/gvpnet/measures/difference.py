"""One place where two measures differ."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    """A node that two measures split differently. Each pair is (first measure, second measure)."""

    level: int
    """The distance from the root."""
    left: str
    """The node's left set, in words."""
    right: str
    """Its right set."""
    coefficients: tuple[float, float]
    left_shares: tuple[float, float]
    """The left set's share of each measure's total."""
    right_shares: tuple[float, float]
    moved: float
    """The share of the total that changes sides: half the change in the coefficient, times the
    smaller of the node's two shares."""

    def __str__(self) -> str:
        left, right = self.left_shares, self.right_shares
        return (
            f"{self.left}: {left[0]:.1%} against {left[1]:.1%}; "
            f"{self.right}: {right[0]:.1%} against {right[1]:.1%}"
        )
