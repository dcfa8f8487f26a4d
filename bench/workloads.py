"""The data sets, and the (data, k) pairs that each suite runs."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse

CACHE = Path(__file__).parent.parent / "build" / "bench"
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
SIFT_PARTS = {
    "sift8": np.s_[:65536, 40:48],
    "sift20k": np.s_[:20000],
    "sift32": np.s_[:30000, 48:80],
}


class Workload(NamedTuple):
    data: str
    k: int

    def __str__(self):
        return f"{self.data} k={self.k}"


def workloads(*pairs):
    return [Workload(data, k) for data, *ks in pairs for k in ks]


TEN = workloads(
    ("pixels", 16, 256),
    ("cities", 1000),
    ("sift8", 256),
    ("flights", 8, 100),
    ("sift78k", 1024),
    ("fashion", 10, 256),
    ("tokens", 1024),
)

# Made-up sets are named kind:rows:columns:dtype.
FITTED = TEN + workloads(
    ("astronaut", 64),
    ("fashion50", 20, 130),
    ("sift32", 60),
    ("table:10000:20:f8", 30),
    ("table:100000:24:f8", 100),
)

SWEEP = workloads(
    ("noise:200000:1:f4", 2, 50),
    ("noise:200000:2:f8", 3, 4096),
    ("noise:100003:5:f4", 7, 301),
    ("noise:50000:13:f4", 2, 129),
    ("noise:50000:17:f8", 5, 65),
    ("noise:50000:33:f4", 2, 17, 513),
    ("noise:30000:100:f4", 3, 100),
    ("noise:20000:64:f4", 4096),
    ("noise:10000:1536:f4", 2, 200),
    ("noise:1000:20:f8", 10),
    ("blobs:100000:10:f8", 50),
    ("blobs:50000:64:f4", 20, 200),
    ("blobs:50000:50:f2", 40),
    ("blobs:50000:200:u1", 30),
    ("tight:50000:8:f8", 100),
    ("tight:50000:48:f8", 100),
    ("repeats:100000:6:f4", 64),
    ("repeats:50000:40:f4", 64),
    ("unscaled:50000:30:f8", 50),
    ("shuttle", 7, 100),
    ("letter", 26),
)


def _made_up(kind, n, d, dtype):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    if kind in ("blobs", "tight"):
        n_groups, width = (30, 10) if kind == "blobs" else (10, 1e4)
        X += rng.uniform(-width, width, (n_groups, d))[rng.integers(n_groups, size=n)]
    elif kind == "table":  # overlapping groups in correlated columns
        X += rng.standard_normal((40, d))[rng.integers(40, size=n)]
        X = X / np.sqrt(np.arange(1, d + 1)) @ rng.standard_normal((d, d))
    elif kind == "repeats":
        X = X[rng.integers(200, size=n)]
    elif kind == "unscaled":
        X = np.exp(X) * np.logspace(-2, 4, d)
    return (np.clip(8 * X + 128, 0, 255) if dtype == "u1" else X).astype(dtype)


def _from_packages(name):
    if name == "pixels":
        from skimage.data import retina

        return retina().reshape(-1, 3)[::2].astype(np.float32)
    if name == "astronaut":
        from skimage.data import astronaut

        return astronaut().reshape(-1, 3) / 255
    if name == "patches":
        from skimage import color, data, util

        photos = data.astronaut(), data.coffee(), data.chelsea(), data.rocket()
        patches = [util.view_as_windows(color.rgb2gray(photo), (8, 16)) for photo in photos]
        patches = np.concatenate([part.reshape(-1, 128) for part in patches], dtype=np.float32)
        return 255 * np.random.default_rng(0).permutation(patches)[:800_000]
    if name == "fashion50":
        from sklearn.decomposition import PCA

        return PCA(50, random_state=0).fit_transform(load("fashion", None).astype(float))
    if name == "fashion":
        pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
        return pixels.reshape(-1, 784).astype(np.float32)
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    return load_file(weights)["embeddings.word_embeddings.weight"]


def load(name, folder):
    """A data set by name. Raises OSError if its source is not on this machine."""
    if ":" in name:
        kind, n, d, dtype = name.split(":")
        return _made_up(kind, int(n), int(d), dtype)
    if name in ("iris", "digits"):
        from sklearn import datasets

        return getattr(datasets, f"load_{name}")().data.copy()
    if name in ("pixels", "astronaut", "fashion", "fashion50", "patches", "tokens"):
        cached = CACHE / f"{name}.npy"
        if not cached.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(cached, _from_packages(name))
        return np.load(cached)
    if name == "patches300k":
        return load("patches", folder)[:300_000].copy()
    if folder is None:
        raise FileNotFoundError(f"{name} needs --data")
    if name == "news20":
        from sklearn.feature_extraction.text import TfidfTransformer

        return TfidfTransformer().fit_transform(scipy.sparse.load_npz(folder / "news20.npz"))
    if name in SIFT_PARTS:
        return load("sift78k", folder)[SIFT_PARTS[name]].copy()
    X = np.load(folder / f"{name}.npz")["X"]
    X = np.ascontiguousarray(X, np.float32 if name == "sift78k" else np.float64)
    return (X - X.mean(axis=0)) / X.std(axis=0) if name == "flights" else X
