"""Cluster embeddings by direction, and show the rows that stand for each cluster."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from kmeans_core import KMeans, representatives

digits = load_digits()
embeddings = PCA(32, random_state=0).fit_transform(digits.data)  # or a neural model's vectors
model = KMeans(10, metric="cosine", refine=True, order="size", random_state=0).fit(embeddings)
rows = representatives(model, embeddings, n=4)
print(f"Adjusted Rand index {adjusted_rand_score(digits.target, model.labels_):.2f}")
print("True digits of the representatives:", digits.target[rows].tolist())

_, axes = plt.subplots(4, 10, figsize=(8, 3.6), layout="constrained")
for cluster, column in enumerate(axes.T):
    column[0].set_title(f"cluster {cluster}", fontsize="small")
    for ax, row in zip(column, rows[cluster], strict=True):
        ax.imshow(digits.images[row], cmap="gray_r")
        ax.set_axis_off()
plt.show()
