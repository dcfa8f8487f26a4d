"""From a raw table to named, stable segments, next month's labels, and rows that belong nowhere."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from kmeans_core import KMeans, align, choose_k, describe, plot, stability

NUMBERS = ["age", "spend", "visits"]


def month_of_customers(seed, n=1200):
    """Made-up rows, with gaps, text, unlike units and one typing error."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
    typical = np.array([[24, 40, 9], [44, 260, 5], [68, 90, 2], [38, 1500, 14]])[kind]
    table = pd.DataFrame(typical * rng.lognormal(0, [0.1, 0.25, 0.2], (n, 3)), columns=NUMBERS)
    table = table.round().mask(rng.random((n, 3)) < 0.05)
    table["channel"] = np.where(
        rng.random(n) < np.take([0.95, 0.9, 0.05, 0.9], kind), "web", "shop"
    )
    table.loc[7, "spend"] = 9_999_999
    return table


def preparation():
    """Logarithms tame the outlier, scaling evens out the units, and gaps pass through."""
    numbers = make_pipeline(FunctionTransformer(np.log1p), StandardScaler())
    text = OneHotEncoder(drop="if_binary", sparse_output=False)
    return make_column_transformer((numbers, NUMBERS), (text, ["channel"]))


def segment(table, k):
    clusterer = KMeans(k, missing="ignore", n_init=10, order="size", random_state=0)
    return make_pipeline(preparation(), clusterer).fit(table)


def strays(model, table):
    """The rows that are several times farther from their centre than is usual."""
    distances = model.transform(table).min(axis=1)
    return table.index[distances > 8 * np.median(distances)]


january, february = month_of_customers(1), month_of_customers(2)
prepared = preparation().fit_transform(january)
choice = choose_k(prepared, range(2, 9), missing="ignore", random_state=0)
model = segment(january, choice.best_k)
january = january.drop(index=strays(model, january))
table = describe(model, january)
print(f"k = {choice.k}: {choice.reason}", table, sep="\n\n")

names = np.array(["regulars"] * choice.best_k, object)
names[table["age"].argmin()], names[table["age"].argmax()] = "students", "seniors"
names[table["visits"].argmax()] = "big spenders"
overlaps = stability(model, january, random_state=0)
print("Stability:", dict(zip(names, overlaps.round(2).tolist(), strict=True)))

labels, nowhere = pd.Series(model.predict(february)), strays(model, february)
print("Next month:", labels.drop(index=nowhere).map(names.item).value_counts().to_dict())
print("Rows that belong nowhere:", nowhere.tolist())

refitted = align(segment(february, choice.best_k), model, february)
print(f"A refit keeps {np.mean(refitted.predict(february) == labels):.0%} of the numbers")

plot.profiles(model, january)
plt.show()
