"""Reduce a photo to 64 colours, with kmeans_core and with scikit-learn."""

from time import perf_counter

import sklearn.cluster
from sklearn.datasets import load_sample_image

import kmeans_core

pixels = load_sample_image("china.jpg").reshape(-1, 3) / 255
print(f"{len(pixels):,} pixels, 64 clusters")
for library in (kmeans_core, sklearn.cluster):
    model = library.KMeans(n_clusters=64, random_state=0)
    start = perf_counter()
    model.fit(pixels)
    seconds = perf_counter() - start
    print(
        f"{library.__name__:16} inertia {model.inertia_:.2f} "
        f"after {model.n_iter_} iterations, in {seconds:.3f} s"
    )
