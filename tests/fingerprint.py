"""Print a hash of each solver's results. `fingerprint.txt` holds them for every machine."""

import hashlib
import json
from collections import defaultdict

import numpy as np
import scipy.sparse as sp

import kmeans_core as kc

digests = defaultdict(hashlib.sha256)


def record(solver, *results):
    for values in results:
        digests[solver].update(np.asarray(values).tobytes())


def record_model(model, rows, weights):
    model.fit(rows, sample_weight=weights)
    results = model.cluster_centers_, model.labels_, model.inertia_
    record(type(model).__name__, *results, model.predict(rows), model.score(rows))


# The shapes reach the boxes, the leaves alone, and the quantised screen with its int8 tile.
for n, d, k in [(6000, 2, 60), (3000, 11, 9), (1500, 70, 140)]:
    # Whole numbers and one division, since other draws go through each platform's libm.
    random = np.random.RandomState(d)
    X = (random.randint(1000, size=(n, d)) + 900 * random.randint(3, size=(n, 1))) / 7
    thirds = random.randint(4, size=n) / 3
    for rows, weights, metric, refine in [
        (X, None, "euclidean", True),
        (X.astype("f4"), thirds, "euclidean", False),
        (X.astype("f2"), None, "cosine", False),
        (sp.csr_array(X * (X > 150)), None, "euclidean", False),
    ]:
        short = {"max_iter": 12, "random_state": 0}
        fit = kc.k_means(rows, k, sample_weight=weights, metric=metric, refine=refine, **short)
        record("k_means", *fit, *kc.assign(rows, fit[0], top=2))
        record("update", *kc.update(rows, fit[1], k, weights))
        record("kmeans_plusplus", kc.kmeans_plusplus(rows, k, random_state=0)[1].astype("i8"))
        options = {"init": "random", "n_init": 2, "max_samples": 0.5, "order": "size"}
        record_model(kc.KMeans(k, metric=metric, **options, **short), rows, weights)
        record_model(kc.BisectingKMeans(k, n_init=2, **short), rows, weights)
        record_model(kc.BalancedKMeans(min(k, 20), n_init=2, **short), rows, weights)
        cells = kc.KMeans(k + 60, algorithm="hierarchical", metric=metric, **short)
        record("hierarchical", cells.fit(rows, sample_weight=weights).cluster_centers_)
        stream = kc.MiniBatchKMeans(k, batch_size=256, n_init=2, metric=metric, **short)
        record_model(stream, rows, weights)
        record("partial_fit", stream.partial_fit(rows, sample_weight=weights).cluster_centers_)
    record("kmeans_1d", *kc.kmeans_1d(X[:, 0], k), *kc.kmeans_1d(X[:, 1], k, thirds))
    record("lines", *kc.kmeans_1d(X[:, 0].reshape(-1, 50), 7, thirds[:50], axis=1))

hashes = {solver: digest.hexdigest() for solver, digest in digests.items()}
print(json.dumps(hashes, indent=1))
