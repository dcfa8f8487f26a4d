"""Use distances to centres as features, and spread three labels over a whole data set."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine, make_moons
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from kmeans_core import KMeans, plot, representatives

_, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
X, y = make_moons(1000, noise=0.15, random_state=0)
features = {"Raw columns": None, "12 distances": KMeans(12, random_state=0)}
for ax, (name, step) in zip(axes, features.items(), strict=False):
    model = make_pipeline(step, LogisticRegression(C=10)).fit(X[:500], y[:500])
    ax.set_title(f"{name}: accuracy {model.score(X[500:], y[500:]):.2f}")
    ax.scatter(*X[500:].T, c=plot.colors(y[500:]), s=8)
    DecisionBoundaryDisplay.from_estimator(
        model, X, ax=ax, plot_method="contour", levels=[0.5], colors="black", eps=0.1
    )

wines, cultivars = load_wine(return_X_y=True)
wines = scale(wines)
model = KMeans(3, n_init=10, random_state=0).fit(wines)
asked = representatives(model, wines, n=1)[:, 0]  # the only wines whose cultivar is looked up
guesses = cultivars[asked][model.labels_]
plot.clusters(model, wines, ax=axes[2])
axes[2].set_title(f"Three labels spread: accuracy {(guesses == cultivars).mean():.2f}")
print(*(ax.get_title() for ax in axes), sep="\n")
plt.show()
