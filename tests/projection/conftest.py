import numpy as np
import pytest


@pytest.fixture(scope="session")
def roll():
    """Rows of a Swiss roll, and each one's arc length and height."""
    random = np.random.default_rng(0)
    angle, height = random.uniform(1.5, 4.5, 1500) * np.pi, random.uniform(0, 21, 1500)
    arc = (angle * np.hypot(1, angle) + np.arcsinh(angle)) / 2
    return np.c_[angle * np.cos(angle), height, angle * np.sin(angle)], np.c_[arc, height]


@pytest.fixture(scope="session")
def sheet():
    """Rows of a flat 4 × 1 rectangle in five columns, and the five axes, of which the first two span it."""
    random = np.random.default_rng(1)
    axes = np.linalg.qr(random.normal(size=(5, 5)))[0]
    return random.uniform(0, [4, 1], (600, 2)) @ axes[:2], axes
