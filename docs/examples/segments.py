"""Segment a DataFrame in a Pipeline. Unscaled, the column with the largest numbers decides."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kmeans_core import KMeans, describe, plot

wines, cultivars = load_wine(return_X_y=True, as_frame=True)
wines = wines[["alcohol", "flavanoids", "color_intensity", "proline"]]

_, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
for ax, name, scaler in zip(axes, ["Unscaled", "Scaled"], [None, StandardScaler()], strict=True):
    model = make_pipeline(scaler, KMeans(3, n_init=10, order="size", random_state=0))
    labels = model.fit_predict(wines)
    title = f"{name}: adjusted Rand index {adjusted_rand_score(cultivars, labels):.2f}"
    print(title, describe(model, wines), sep="\n")
    ax.scatter(wines["proline"], wines["flavanoids"], c=plot.colors(labels), s=18)
    ax.set(title=title, xlabel="proline", ylabel="flavanoids")
plt.show()
