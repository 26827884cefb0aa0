"""Standard noise-free test functions of computer experiments.

The formulas and ranges are those collected by Surjanovic and Bingham in the Virtual Library of
Simulation Experiments, but for the textbook laws in ``OVER_TIME`` and ``DECADES``.
"""

from collections.abc import Callable

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt
from scipy.stats import qmc


def branin(a, b):
    return (
        (b - 5.1 / (4 * pi**2) * a**2 + 5 / pi * a - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10
    )


def franke(a, b):
    return (
        0.75 * exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def ishigami(a, b, c):
    return sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a)


def hartmann(*x):
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    return _four_wells(x, rates, centres)


def hartmann6(*x):
    rates = np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    )
    centres = np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    return _four_wells(x, rates, centres)


def _four_wells(x, rates, centres):
    distances = (rates * (np.transpose(x)[:, None] - centres / 1e4) ** 2).sum(axis=2)
    return -exp(-distances) @ [1, 1.2, 3, 3.2]


def gaussian_peak(*x):
    return exp(-(((np.transpose(x) - 0.4) * [3, 2, 2, 1.5, 1]) ** 2).sum(axis=1))


def product_peak(*x):
    return np.prod(1 / (0.3 + (np.array(x) - 0.45) ** 2), axis=0)


def friedman(a, b, c, d, e):
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def circuit(base1, base2, feedback, collector1, collector2, gain):
    load = gain * (collector2 + 9)
    volts = (12 * base2 / (base1 + base2) + 0.74) * load + 11.35 * feedback
    return (volts + 0.74 * feedback * load / collector1) / (load + feedback)


def piston(mass, area, start, spring, pressure, ambient, gas):
    force = pressure * area + 19.62 * mass - spring * start / area
    energy = pressure * start * ambient / gas
    volume = area / (2 * spring) * (sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * pi * sqrt(mass / (spring + area**2 * energy / volume**2))


def borehole(radius, influence, upper, upper_head, lower, lower_head, length, conductivity):
    spread = log(influence / radius)
    resistance = 1 + 2 * length * upper / (spread * radius**2 * conductivity) + upper / lower
    return 2 * pi * upper * (upper_head - lower_head) / (spread * resistance)


def robot_arm(*x):
    angles, lengths = np.cumsum(x[:4], axis=0), np.array(x[4:])
    return np.abs((lengths * exp(1j * angles)).sum(axis=0))


def wing_weight(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    slant = cos(np.radians(sweep))
    shape = (aspect / slant**2) ** 0.6 * taper**0.04 * (100 * thickness / slant) ** -0.3
    loads = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loads + area * paint


def oscillator(time, frequency, damping, start):
    return start * exp(-damping * frequency * time) * cos(frequency * sqrt(1 - damping**2) * time)


def growth(time, rate, capacity, start):
    return capacity / (1 + (capacity / start - 1) * exp(-rate * time))


def drug(time, dose, uptake, clearance, volume):
    curve = exp(-clearance * time) - exp(-uptake * time)
    return dose / volume * uptake / (uptake - clearance) * curve


def cooling(time, start, room, fast, slow, share):
    return room + (start - room) * (share * exp(-fast * time) + (1 - share) * exp(-slow * time))


def friction(reynolds, roughness):
    return (1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2


def enzyme(top_rate, affinity, substrate, inhibitor):
    return top_rate * substrate / (affinity * (1 + inhibitor) + substrate)


def beam(load, length, modulus, width, height):
    return load * length / (modulus * width * height) * (4 * (length / height) ** 2 + 3)


def rocket(impulse, payload, fuel, tanks):
    return 9.81 * impulse * log(1 + fuel / (payload + fuel * tanks))


def fin(transfer, conductivity, thickness, length):
    decay = sqrt(2 * transfer / (conductivity * thickness))
    return conductivity * thickness * decay * np.tanh(decay * length)


def settling(diameter, excess_density, viscosity):
    size = diameter * (excess_density * 9.81 / viscosity**2) ** (1 / 3)
    return viscosity / diameter * (sqrt(25 + 1.2 * size**2) - 5) ** 1.5


def filter_gain(frequency, resistance, inductance, capacitance):
    reactance = frequency * inductance - 1 / (frequency * capacitance)
    return resistance / np.hypot(resistance, reactance)


def orbit(distance, mass, companion):
    return 2 * pi * sqrt(distance**3 / (mass + companion))


RANGES: dict[Callable[..., np.ndarray], tuple[list[float], list[float]]] = {
    branin: ([-5, 0], [10, 15]),
    franke: ([0, 0], [9, 9]),
    ishigami: ([-pi] * 3, [pi] * 3),
    hartmann: ([0] * 3, [1] * 3),
    friedman: ([0] * 5, [1] * 5),
    circuit: ([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    piston: ([30, 0.005, 0.002, 1e3, 9e4, 290, 340], [60, 0.02, 0.01, 5e3, 11e4, 296, 360]),
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 5e4, 115600, 1110, 116, 820, 1680, 12045],
    ),
    robot_arm: ([0] * 8, [2 * pi] * 4 + [1] * 4),
    wing_weight: (
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
}
PEAKS: dict[Callable[..., np.ndarray], tuple[list[float], list[float]]] = {
    gaussian_peak: ([0] * 5, [1] * 5),
    product_peak: ([0] * 6, [1] * 6),
    hartmann6: ([0] * 6, [1] * 6),
}
"""These need thousands of runs, since all their inputs act together."""
OVER_TIME: dict[Callable[..., np.ndarray], tuple[list[float], list[float]]] = {
    oscillator: ([0, 1, 0.1, 0.5], [8, 2, 0.4, 1.5]),
    growth: ([0, 0.5, 50, 1], [12, 1.2, 100, 5]),
    drug: ([0, 200, 0.8, 0.05, 25], [24, 400, 2.5, 0.2, 45]),
    cooling: ([0, 60, 10, 0.3, 0.02, 0.2], [30, 95, 30, 1, 0.1, 0.8]),
}
DECADES: dict[Callable[..., np.ndarray], tuple[list[float], list[float]]] = {
    friction: ([4e3, 1e-6], [1e8, 0.05]),
    enzyme: ([1, 0.1, 0.1, 0.01], [3, 100, 1000, 10]),
    beam: ([1, 1, 70, 0.05, 0.1], [10, 4, 210, 0.2, 0.4]),
    rocket: ([250, 10, 1e3, 0.05], [450, 1e4, 1e6, 0.15]),
    fin: ([5, 15, 5e-4, 0.005], [5000, 400, 0.01, 0.2]),
    settling: ([1e-5, 0.1, 1e-6], [0.01, 7, 1e-4]),
    filter_gain: ([1e3, 100, 1e-3, 1e-8], [1e6, 1e4, 0.1, 1e-6]),
    orbit: ([0.3, 0.1, 0.001], [30, 10, 1]),
}
"""Their runs are spread evenly over the inputs' logarithms."""


def runs(
    function: Callable[..., np.ndarray], rows: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A Latin hypercube of runs."""
    lower, upper = (RANGES | PEAKS | OVER_TIME | DECADES)[function]
    shares = qmc.LatinHypercube(len(lower), rng=seed).random(rows)
    if function in DECADES:
        X = exp(qmc.scale(shares, log(lower), log(upper)))
    else:
        X = qmc.scale(shares, lower, upper)
    return X, function(*X.T)


def grid(function: Callable[..., np.ndarray], levels: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """A run at every combination of evenly spaced levels."""
    axes = map(np.linspace, *(RANGES | PEAKS | OVER_TIME)[function], levels)
    X = np.reshape(np.meshgrid(*axes, indexing="ij"), (len(levels), -1)).T
    return X, function(*X.T)
