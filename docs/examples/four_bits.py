"""Quantise a weight matrix to four bits, with an optimal codebook for each block."""

import numpy as np

from kmeans_core import kmeans_1d

BLOCK = 128

weights = 0.02 * np.random.default_rng(0).standard_t(5, (512, 1024))  # or a layer of a model
blocks = weights.reshape(-1, BLOCK)

found = kmeans_1d(blocks, 16, axis=1)
codebooks, codes = found.centers.astype("float16"), found.labels.astype("uint8")
packed = codes[:, ::2] << 4 | codes[:, 1::2]
restored = np.take_along_axis(codebooks, codes, axis=1)

least, steps = blocks.min(axis=1, keepdims=True), np.ptp(blocks, axis=1, keepdims=True) / 15
evenly = least + steps * np.round((blocks - least) / steps)
for name, values in (("Even steps", evenly), ("Optimal codebooks", restored)):
    print(f"{name}: relative error {np.linalg.norm(values - blocks) / np.linalg.norm(blocks):.3f}")
print(f"{8 * (packed.nbytes + codebooks.nbytes) / weights.size:g} bits a weight, with codebooks")
