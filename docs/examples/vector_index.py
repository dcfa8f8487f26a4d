"""Train an IVF index with product quantisation, and hand its centres to faiss."""

import faiss
import numpy as np
from sklearn.datasets import load_digits
from sklearn.feature_extraction.image import extract_patches_2d

from kmeans_core import KMeans, assign

N_LISTS, N_PARTS, CODE_BITS = 256, 16, 8

mosaic = np.hstack(load_digits().images[:1780].reshape(20, -1, 8))
patches = extract_patches_2d(mosaic, (8, 8), max_patches=30_500, random_state=0)
queries, vectors = np.split(patches.reshape(-1, 64).astype("float32"), [500])

coarse = KMeans(N_LISTS, algorithm="hierarchical", random_state=0).fit(vectors)
residuals = vectors - coarse.cluster_centers_[coarse.labels_]
coder = KMeans(2**CODE_BITS, max_iter=25, compute_labels=False, random_state=0)
codebooks = [coder.fit(part).cluster_centers_ for part in np.hsplit(residuals, N_PARTS)]

lists = faiss.IndexFlatL2(64)
lists.add(coarse.cluster_centers_)
index = faiss.IndexIVFPQ(lists, 64, N_LISTS, N_PARTS, CODE_BITS)
faiss.copy_array_to_vector(np.ravel(codebooks), index.pq.centroids)
index.is_trained, index.nprobe = True, 8
index.add(vectors)

nearest, found = assign(queries, vectors)[0], index.search(queries, 10)[1]
sizes = np.bincount(coarse.labels_)
print(f"Recall of the nearest in ten results: {(found == nearest[:, None]).any(axis=1).mean():.2f}")
print(f"Lists hold {sizes.min()} to {sizes.max()} vectors")
print(f"Imbalance, where 1 is even: {index.invlists.imbalance_factor():.2f}")
