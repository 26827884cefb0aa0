"""The loops behind F(u): sort the rows along many directions, and score the curve on a split."""

import numpy as np

from gvpnet._types import Bools, Floats, Ints
from gvpnet.kernels.compiler import kernel, summing_kernel


def sort_along(
    columns: Floats, directions: Floats, labels: Floats, blurs: Floats
) -> tuple[Floats, Floats, Bools]:
    """Return the sorted projections, and the labels in that order, each as (directions, rows).

    ``columns`` has shape (inputs, rows). A coarse position shares one word with its row number,
    and is short enough for a radix sort of two digits. Rows with the same coarse position are then
    put right by insertion.

    The third result flags the directions that the caller must sort again: those too crowded for
    insertion, and those with unequal neighbours no further apart than the direction's blur.
    """
    shape = (len(directions), len(labels))
    row_bits = len(labels).bit_length()
    digit_bits = min(row_bits // 2 + 3, 15)
    positions, carried, words = np.empty(shape), np.empty(shape), np.empty(shape, dtype=np.int64)
    _project_and_pack(columns, directions, 4.0**digit_bits, row_bits, positions, words)
    _radix_sort(words, row_bits, digit_bits)
    crowded = _unpack(words, row_bits, labels, positions, carried)
    return positions, carried, crowded | _has_narrow_gap(positions, blurs)


@kernel
def _has_narrow_gap(positions: Floats, blurs: Floats) -> Bools:
    found = np.empty(len(positions), dtype=np.bool_)
    for d in range(len(positions)):
        t, blur, narrow = positions[d], blurs[d], 0
        for i in range(len(t) - 1):
            gap = t[i + 1] - t[i]
            narrow += (gap > 0) & (gap <= blur)
        found[d] = narrow > 0
    return found


@kernel
def _project_and_pack(
    columns: Floats, directions: Floats, levels: float, row_bits: int, out: Floats, words: Ints
) -> None:
    """Project in one fixed order of sums, so that equal rows tie exactly."""
    inputs, rows = columns.shape
    for d in range(len(directions)):
        t, packed, u = out[d], words[d], directions[d]
        t[:] = 0.0
        for j in range(0, inputs - 3, 4):
            a, b, c, e = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
            ua, ub, uc, ue = u[j], u[j + 1], u[j + 2], u[j + 3]
            for i in range(rows):
                t[i] += ua * a[i] + ub * b[i] + uc * c[i] + ue * e[i]
        for j in range(inputs - inputs % 4, inputs):
            a, ua = columns[j], u[j]
            for i in range(rows):
                t[i] += ua * a[i]
        low = high = t[0]
        for i in range(0, rows, 17):  # A sample will do: the few rows beyond it share the ends.
            low, high = min(low, t[i]), max(high, t[i])
        scale = levels / max(high - low, 1e-290)
        for i in range(rows):
            level = min(max((t[i] - low) * scale, 0.0), levels - 1)
            packed[i] = (np.int64(level) << row_bits) | i


@kernel
def _radix_sort(words: Ints, row_bits: int, digit_bits: int) -> None:
    """Sort each line by the two digits above its row numbers. Unsigned indices skip a check."""
    mask, one = np.uint64((1 << digit_bits) - 1), np.uint32(1)
    low, high = np.uint64(row_bits), np.uint64(row_bits + digit_bits)
    spare = np.empty(words.shape[1], dtype=np.int64)
    lows, highs = np.empty(1 << digit_bits, np.uint32), np.empty(1 << digit_bits, np.uint32)
    for d in range(len(words)):
        line = words[d]
        lows[:], highs[:] = 0, 0
        for i in range(len(line)):
            lows[(np.uint64(line[i]) >> low) & mask] += one
            highs[(np.uint64(line[i]) >> high) & mask] += one
        for source, target, places, shift in ((line, spare, lows, low), (spare, line, highs, high)):
            start = 0
            for value in range(len(places)):
                start, places[value] = start + places[value], start
            for i in range(len(source)):
                word = source[i]
                digit = (np.uint64(word) >> shift) & mask
                place = places[digit]
                target[place], places[digit] = word, place + one


@kernel
def _unpack(words: Ints, row_bits: int, labels: Floats, positions: Floats, out: Floats) -> Bools:
    """Put both arrays in order. Flag the directions where insertion gave up, as too slow."""
    mask = np.uint64((1 << row_bits) - 1)
    crowded = np.zeros(len(words), dtype=np.bool_)
    for d in range(len(words)):
        t, y, packed = positions[d], out[d], words[d]
        unsorted = t.copy()
        moves_left, last = 8 * len(t), -np.inf
        for end in range(len(t)):
            row = np.uint64(packed[end]) & mask
            position, label = unsorted[row], labels[row]
            if position >= last or moves_left < 0:
                t[end], y[end], last = position, label, position
                continue
            place = end
            while place > 0 and position < t[place - 1]:
                t[place], y[place] = t[place - 1], y[place - 1]
                place -= 1
            t[place], y[place] = position, label
            moves_left -= end - place
        crowded[d] = moves_left < 0
    return crowded


@summing_kernel
def leave_one_out(positions: Floats, targets: Floats) -> tuple[Floats, Bools]:
    """Return F for each sorted line, and whether it has ties, which need ``leave_k_out``."""
    errors, tied = np.empty(len(positions)), np.empty(len(positions), dtype=np.bool_)
    for d in range(len(positions)):
        t, y = positions[d], targets[d]
        total, ties = (y[0] - y[1]) ** 2 + (y[-1] - y[-2]) ** 2, int(t[0] == t[1])
        for a in range(len(t) - 2):
            share = (t[a + 1] - t[a]) / (t[a + 2] - t[a])
            total += (y[a + 1] - y[a] - share * (y[a + 2] - y[a])) ** 2
            ties += t[a + 2] == t[a + 1]
        errors[d], tied[d] = total / len(t), ties > 0
    return errors, tied


@kernel
def hold_out(positions: Floats, rows: Floats, targets: Floats, test: Bools, linear: bool) -> Floats:
    """Return F for each sorted line of row numbers. ``linear`` continues the last slope."""
    errors = np.empty(len(positions))
    knots, values = np.empty(len(test)), np.empty(len(test))
    queries, answers = np.empty(len(test)), np.empty(len(test))
    below = np.empty(len(test), dtype=np.int64)
    for d in range(len(positions)):
        count = tests = size = 0
        for i in range(len(test)):
            t, row = positions[d, i], int(rows[d, i])
            if test[row]:
                queries[tests], answers[tests], below[tests] = t, targets[row], count
                tests += 1
            elif count > 0 and t == knots[count - 1]:
                size += 1
                values[count - 1] += (targets[row] - values[count - 1]) / size
            else:
                knots[count], values[count] = t, targets[row]
                count, size = count + 1, 1
        total = 0.0
        for q in range(tests):
            b = min(below[q], count - 1) if linear else below[q]
            guess = values[max(b - 1, 0)]
            if 0 < b < count:
                share = (queries[q] - knots[b - 1]) / (knots[b] - knots[b - 1])
                guess += share * (values[b] - guess)
            total += (answers[q] - guess) ** 2
        errors[d] = total / tests
    return errors


@kernel
def leave_k_out(t: Floats, y: Floats, k: int, falling: Floats) -> float:
    """Return the mean test error over every way to leave out k rows of one sorted line.

    Rows that tie form a group, whose knot is the mean of those that stay. If a whole group goes,
    its prediction is the chord between the nearest groups in which something stays, so it is
    enough to sum over how many rows go on either side. ``falling`` is for ``_chance``.
    """
    rows = len(t)
    starts, sizes = np.empty(rows, dtype=np.int64), np.empty(rows, dtype=np.int64)
    means, variances = np.empty(rows), np.empty(rows)
    _describe_groups(t, y, starts, sizes, means, variances)
    chords = np.array([_chance(2, gone, 1, 0, 1, 0, falling) for gone in range(k + 1)])
    total, start = 0.0, 0
    while start < rows:
        size, mean, variance = sizes[start], means[start], variances[start]
        for gone in range(1, min(size - 1, k) + 1):
            chance = _chance(size - gone, gone, size, gone, 1, 0, falling)
            total += chance * gone * variance * (1 + 1 / (size - gone))
        for left in range(min(k - size, start) + 1):
            a = start - 1 - left
            for right in range(min(k - size - left, rows - start - size) + 1):
                b, gone = start + size + right, size + left + right
                if a < 0 or b == rows:  # One side is empty, so the curve is level here.
                    end = b if a < 0 else a
                    stay = starts[end] + sizes[end] - end if a < 0 else end - starts[end] + 1
                    chance = _chance(stay, gone, sizes[end], stay, 1, 0, falling)
                    miss = (mean - means[end]) ** 2 + variances[end] * (1 / stay - 1 / sizes[end])
                else:
                    share = (t[start] - t[a]) / (t[b] - t[a])
                    miss = (mean - means[a] - share * (means[b] - means[a])) ** 2
                    chance = chords[gone]
                    if sizes[a] + sizes[b] > 2:
                        in_a, in_b = a - starts[a] + 1, starts[b] + sizes[b] - b
                        chance = _chance(in_a + in_b, gone, sizes[a], in_a, sizes[b], in_b, falling)
                        miss += (1 - share) ** 2 * variances[a] * (1 / in_a - 1 / sizes[a])
                        miss += share**2 * variances[b] * (1 / in_b - 1 / sizes[b])
                total += chance * (size * miss + (size - 1) * variance)
        start += size
    return total / k


def log_falling_factorials(rows: int, k: int) -> Floats:
    """Tabulate log n(n-1)...(n-j+1) against j, for n = rows, k and rows - k, and then log j!."""
    steps = np.arange(rows + 2)
    factors = np.vstack([rows - steps, k - steps, rows - k - steps, steps + 1])
    logs = np.log(factors, out=np.full(factors.shape, -np.inf), where=factors > 0)
    return np.hstack([np.zeros((4, 1)), np.cumsum(logs, axis=1)])


@kernel
def _chance(stay: int, gone: int, n: int, i: int, m: int, j: int, falling: Floats) -> float:
    """The chance that ``stay`` given rows stay and ``gone`` others go, times C(n, i) C(m, j)."""
    if falling[0, stay + gone] == -np.inf:
        return 0.0
    log = falling[3]
    ways = (log[n] - log[i] - log[n - i]) + (log[m] - log[j] - log[m - j])
    return np.exp(ways + falling[1, gone] + falling[2, stay] - falling[0, stay + gone])


@kernel
def _describe_groups(
    t: Floats, y: Floats, starts: Ints, sizes: Ints, means: Floats, variances: Floats
) -> None:
    """Give each sorted row its group's start, size, mean and sample variance."""
    start = 0
    while start < len(t):
        stop, mean, squares = start + 1, y[start], 0.0
        while stop < len(t) and t[stop] == t[start]:
            step = y[stop] - mean
            mean += step / (stop - start + 1)
            squares += step * (y[stop] - mean)
            stop += 1
        for i in range(start, stop):
            starts[i], sizes[i], means[i] = start, stop - start, mean
            variances[i] = squares / max(stop - start - 1, 1)
        start = stop
