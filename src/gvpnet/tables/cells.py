"""How numbers and gaps are spelled. The patterns suit both ``re`` and polars."""

import re
import unicodedata

GAPS = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "?", "-", "--", "."]
) | frozenset(["\N{EN DASH}", "\N{EM DASH}", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"])
"""Lower-case spellings of a missing value in any column."""

NUMBER_GAPS = GAPS | {"none", "nil", "missing", "unknown"}
"""Among words, "none" may well be a category. Among numbers it is a gap."""

BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}


def _number(point: str, groups: str) -> str:
    # Groups of two before the last are India's. Fortran writes its exponent with a d.
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{2,3}})*[{groups}][0-9]{{3}})"
    return rf"[+-]?(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eEdD][+-]?[0-9]+)?"


GROUP_MARKS = {".": ", '\N{RIGHT SINGLE QUOTATION MARK}", ",": ". '\N{RIGHT SINGLE QUOTATION MARK}"}
NUMBER = {
    point: rf"^(?:{_number(point, groups)}|[+-]?(?i:inf|infinity))$"
    for point, groups in GROUP_MARKS.items()
}
"""A whole cell that is a number, by decimal mark."""

EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Numbers like 1,234, which have one value with a decimal point and another with a comma."""

PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")

_ANY_NUMBER = re.compile("|".join(NUMBER.values()))


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number with either decimal mark, and any way of signing it."""
    digits = unicodedata.normalize("NFKC", cell).strip(" ()-%$€£\N{MINUS SIGN}")
    return bool(_ANY_NUMBER.match(digits))
