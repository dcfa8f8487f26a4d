"""Find the number of clusters, and see that noise has none."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs

from kmeans_core import choose_k, plot

X, _ = make_blobs(600, centers=4, random_state=42)
choice = choose_k(X, range(2, 11), random_state=0)
print(choice)
print("Uniform noise:", choose_k(np.random.default_rng(0).random((600, 2)), random_state=0).k)

_, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
choice.plot(ax=left)
plot.clusters(choice.model, X, ax=middle)
plot.silhouette(X, choice.model.labels_, ax=right)
plt.show()
