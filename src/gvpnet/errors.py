"""What gvpnet raises and warns when the fault lies in its input."""

__all__ = ["FitWarning", "InputError"]


class InputError(ValueError):
    """A table, file or setting that cannot be used. The message names cause and remedy."""


class FitWarning(UserWarning):
    """The fit went through, but did something that the caller would want to know."""
