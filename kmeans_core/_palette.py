"""The colours of clusters."""

import numpy as np
from matplotlib.colors import to_rgba_array

from kmeans_core._typing import Floats

# Paul Tol's "muted" scheme, which readers with any common colour blindness can tell apart.
MUTED = "#332288 #CC6677 #117733 #DDCC77 #88CCEE #882255 #44AA99 #999933 #AA4499"
N_COLORS = 60
# How much red, green and blue count towards lightness, and towards a visible difference.
LIGHTNESS, VISIBILITY = np.array([0.3, 0.59, 0.11]), np.array([3, 4, 2])


def _extended(palette: Floats) -> Floats:
    """Each further colour is the one least like all before it, and is not pale, black or neon."""
    choices = np.indices((9, 9, 9)).reshape(3, -1).T / 8.5
    choices = choices[(abs(choices @ LIGHTNESS - 0.47) < 0.28) & (np.ptp(choices, axis=1) < 0.75)]
    while len(palette) < N_COLORS:
        differences = (np.square(choices[:, None] - palette[:, :3]) @ VISIBILITY).min(axis=1)
        palette = np.vstack([palette, [*choices[differences.argmax()], 1]])
    return palette


PALETTE = _extended(to_rgba_array(MUTED.split()))
