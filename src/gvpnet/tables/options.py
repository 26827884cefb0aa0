"""What the user can state when a file is ambiguous."""

from dataclasses import dataclass

from gvpnet.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Each is found from the file when left as None."""

    encoding: str | None = None
    separator: str | None = None
    """One character. A space stands for any run of spaces and tabs."""
    decimal: str | None = None
    header_line: int | None = None
    """Counted from 1. Zero says that the file has no column names."""
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"--separator must be one character, 'tab' or 'space', not {self.separator!r}."
            )
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, UnicodeError):
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252."
                ) from None
