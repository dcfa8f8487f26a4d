"""k-means expects round groups of like size. Other methods do better where those are missing."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from kmeans_core import KMeans, plot

round_X, round_y = make_blobs(
    600, centers=[[-4, 0], [0, 0], [4, 0]], cluster_std=0.5, random_state=0
)
far = np.random.default_rng(0).normal([0, 40], 2, (8, 2))
cases = {
    "moons": (*make_moons(600, noise=0.05, random_state=0), 0.2),
    "stretched": (round_X @ [[0.5, 0], [2, 6]], round_y, 0.6),
    "unequal": (
        *make_blobs(
            [600, 100, 100],
            centers=[[0, 0], [7, 1], [7, -1]],
            cluster_std=[2, 0.2, 0.2],
            random_state=0,
        ),
        0.8,
    ),
    "outlying": (np.vstack([round_X, far]), np.r_[round_y, [-1] * len(far)], 0.5),
}

_, axes = plt.subplots(3, 4, figsize=(12, 7.5), layout="constrained")
for column, (case, (X, y, radius)) in zip(axes.T, cases.items(), strict=True):
    k = y.max() + 1
    methods = (
        KMeans(k, n_init=10, random_state=0),
        DBSCAN(radius),
        GaussianMixture(
            k, n_init=10, init_params="k-means++", tol=1e-5, max_iter=500, random_state=0
        ),
    )
    for ax, method in zip(column, methods, strict=True):
        labels = method.fit_predict(X)
        ax.scatter(*X.T, c=np.where(labels[:, None] < 0, 0.7, plot.colors(labels)), s=6)
        title = f"{case}, {type(method).__name__}: {adjusted_rand_score(y, labels):.2f}"
        ax.set(title=title, xticks=[], yticks=[])
        print(title)
plt.show()
