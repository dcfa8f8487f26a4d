"""Cluster 5 x 5 patches of handwritten digits, with kmeans_core and with scikit-learn."""

from time import perf_counter

import sklearn.cluster
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

import kmeans_core

patches = scale(sliding_window_view(load_digits().images, (5, 5), axis=(1, 2)).reshape(-1, 25))
print(f"{len(patches):,} patches of 25 pixels, 100 clusters")
for library in (kmeans_core, sklearn.cluster):
    model = library.KMeans(n_clusters=100, random_state=0)
    start = perf_counter()
    model.fit(patches)
    seconds = perf_counter() - start
    print(
        f"{library.__name__:16} inertia {model.inertia_:.2f} "
        f"after {model.n_iter_} iterations, in {seconds:.3f} s"
    )
