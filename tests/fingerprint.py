"""Print a hash of fits that use every strategy. `fingerprint.txt` holds it for every machine."""

import hashlib
import json

import numpy as np
import scipy.sparse as sp

from kmeans_core import assign, k_means

digest = hashlib.sha256()
for n, d, k in [(6000, 2, 60), (3000, 11, 9), (1500, 70, 140)]:
    # Whole numbers and one division, since other draws go through each platform's libm.
    random = np.random.RandomState(d)
    X = (random.randint(1000, size=(n, d)) + 900 * random.randint(3, size=(n, 1))) / 7
    weights = random.randint(4, size=n) / 3
    for rows, options in [
        (X, {"refine": True}),
        (X.astype("f4"), {"sample_weight": weights}),
        (X.astype("f2"), {"metric": "cosine"}),
        (sp.csr_array(X * (X > 150)), {}),
    ]:
        centers, labels, inertia = k_means(rows, k, max_iter=12, random_state=0, **options)
        for values in (centers, labels, np.array(inertia), *assign(rows, centers, top=2)):
            digest.update(values.tobytes())
print(json.dumps(digest.hexdigest()))
