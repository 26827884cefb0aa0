"""Linear constraints, as text such as "water - 0.4 * cement <= 0" or as weights and limits."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from gvpnet._types import Floats
from gvpnet.errors import InputError
from gvpnet.model.columns import Columns
from gvpnet.model.frames import listed
from gvpnet.optimize.program import nearest_allowed
from gvpnet.optimize.region import Region
from gvpnet.optimize.space import Space

Constraint = str | tuple[Mapping[str, float], float | None, float | None]

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def constrained(space: Space, columns: Columns, constraints: Iterable[Constraint]) -> Region:
    """Return the allowed points, or name the first constraint that leaves none."""
    region = space.region()
    for constraint in [constraints] if isinstance(constraints, str) else constraints:
        row, least, most = _read(constraint, columns)
        region = space.constrain(region, row[None], np.array([least]), np.array([most]))
        if least > most or nearest_allowed(region, region.upper / 2) is None:
            names = [columns.labels[index] for index in np.flatnonzero(row)]
            raise InputError(
                f"No inputs meet the constraint {constraint!r}, given the bounds and any "
                f"constraints before it. Loosen it, or the bounds of {listed(names)}."
            )
    return region


def _read(constraint: Constraint, columns: Columns) -> tuple[Floats, float, float]:
    given = _parse(constraint, columns.names) if isinstance(constraint, str) else constraint
    try:
        weights, least, most = given
        numbers = {name: float(weight) for name, weight in weights.items()}
        limits = float(-np.inf if least is None else least), float(np.inf if most is None else most)
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"A constraint is text, or (weights by name, lower, upper), not {constraint!r}."
        ) from None
    row = np.zeros(len(columns.features))
    for name, weight in numbers.items():
        row[columns.value_feature(name)] = weight
    if not (row.any() and np.isfinite(row).all() and limits[0] < np.inf and limits[1] > -np.inf):
        raise InputError(f"The constraint {constraint!r} needs an input, and finite numbers.")
    return row, *limits


def _parse(text: str, names: tuple[str, ...]) -> tuple[dict[str, float], float, float]:
    """Names are matched whole, the longest first, so they may hold spaces and signs."""
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    end = r"\s*(?=[-+=]|[<>]=|$)"
    amount = rf"(?:({_NUMBER})\s*\*?\s*)??({known})|({_NUMBER})"
    term = re.compile(rf"\s*(<=|>=|==?)?\s*([-+])?\s*(?:{amount}){end}")
    weights, constant, relations, place = dict.fromkeys(names, 0.0), 0.0, [], 0
    while (match := term.match(text, place)) and (not place or match[1] or match[2]):
        relation, sign, factor, name, number = match.groups()
        relations += [relation] if relation else []
        weight = float(factor or 1) * (-1 if sign == "-" else 1) * (-1 if relations else 1)
        if name is None:
            constant -= weight * float(number)
        else:
            weights[name] += weight
        place = match.end()
    if place < len(text) or len(relations) != 1:
        raise InputError(
            f"Cannot read the constraint {text!r}. Write sums such as '2 * a + b' around one "
            f"<=, >= or =, with the inputs {listed(names)}."
        )
    least = -np.inf if relations == ["<="] else constant
    most = np.inf if relations == [">="] else constant
    return {name: weight for name, weight in weights.items() if weight}, least, most
