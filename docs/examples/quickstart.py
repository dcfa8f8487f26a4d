"""Cluster the 4 x 4 patches of a photo, with kmeans_core and with scikit-learn."""

from time import perf_counter

import sklearn.cluster
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d

import kmeans_core

patches = extract_patches_2d(load_sample_image("flower.jpg") / 255, (4, 4))[::4].reshape(-1, 48)
print(f"{len(patches):,} patches of 48 values, 100 clusters")
for library in (kmeans_core, sklearn.cluster):
    model = library.KMeans(n_clusters=100, random_state=0)
    start = perf_counter()
    model.fit(patches)
    seconds = perf_counter() - start
    print(
        f"{library.__name__:16} inertia {model.inertia_:.4f} "
        f"after {model.n_iter_} iterations, in {seconds:.2f} s"
    )
