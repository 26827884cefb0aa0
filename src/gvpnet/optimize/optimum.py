"""What the optimiser returns."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Optimum:
    """The best inputs that were found, and how much better any others could be."""

    inputs: dict[str, Any]
    """By name: a number, a level, a date as ISO text, or None for a gap."""
    value: float
    """What ``predict`` gives there. For a classifier, the class's probability."""
    gap: float
    """How much better the smooth network could be, as a share of its value."""
    proven: bool
    """Whether no allowed point is better by more than 0.00001 of the target's spread."""
    output: str
    """The target or class that was optimised."""
    smooth_value: float
    """The smooth network's value at the inputs. For a classifier, in log odds."""
    bound: float
    """No allowed point takes the smooth network beyond this, or nearer to a target."""
    interval: tuple[float, float] | None
    """The prediction interval. None for classes, or if too few rows were held out."""
    coverage: float
    far: bool
    """Whether the inputs lie far from the training rows."""
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return what JSON can hold."""
        return asdict(self)

    def __str__(self) -> str:
        lines = [f"{_printable(self.output)}: {self.value:.8g}"]
        if self.interval:
            lower, upper = self.interval
            lines.append(f"{100 * self.coverage:g}% interval: {lower:.6g} to {upper:.6g}")
        lines.append(
            f"Gap: {self.gap:.2%}, {'proven optimal' if self.proven else 'not proven'} "
            f"(the smooth network gives {self.smooth_value:.8g}; its bound is {self.bound:.8g})"
        )
        width = max(len(_printable(name)) for name in self.inputs)
        lines.append("")
        for name, value in self.inputs.items():
            text = f"{value:.12g}" if isinstance(value, float) else str(value)
            shown = "(gap)" if value is None else _printable(text)
            lines.append(f"  {_printable(name):<{width}}  {shown}")
        return "\n".join(lines)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
