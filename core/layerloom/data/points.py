"""Generated sets of points in the plane."""

import numpy as np

from layerloom.project.data_settings import PointsOrigin
from layerloom.runtime.source import Array

_CLASSES = {"xor": 2, "circles": 2, "moons": 2, "spirals": 2, "blobs": 3}


def generate_points(origin: PointsOrigin) -> tuple[Array, Array]:
    """N × 2 coordinates and N classes. The same settings always give the same points."""
    random = np.random.default_rng(0)
    index = np.arange(origin.samples)
    label = index % _CLASSES[origin.pattern]
    along = random.random(origin.samples)
    # Each point is a complex number, which makes turning and mirroring one multiplication.
    points: Array
    match origin.pattern:
        case "xor":
            first = index // 2 % 2
            points = first + 1j * (first ^ label)
        case "circles":
            points = (1 + label) * np.exp(2j * np.pi * along)
        case "moons":
            points = (1 - 2 * label) * (np.exp(1j * np.pi * along) - 0.5 - 0.25j)
        case "spirals":
            turn = 0.15 + 1.6 * np.sqrt(along)
            points = (1 - 2 * label) * 2 * turn * np.exp(2j * np.pi * turn)
        case "blobs":
            points = 0.5 * np.exp(2j * np.pi * label / 3)
    scatter = random.normal(0, origin.noise, (origin.samples, 2))
    return np.column_stack([points.real, points.imag]) + scatter, label
