"""The defaults that several estimators and functions share."""

from typing import Final

N_CLUSTERS: Final = 8
INIT: Final = "k-means++"
N_INIT: Final = "auto"
MAX_ITER: Final = 300
TOL: Final = 1e-4
ALGORITHM: Final = "lloyd"
METRIC: Final = "euclidean"
MISSING: Final = "error"
