"""What scikit-learn's other estimators gain from `patch_sklearn`: python bench/patched.py"""

from functools import partial

from report import duration, markdown, publish
from sklearn.cluster import SpectralClustering
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import KBinsDiscretizer
from timing import best_time, in_own_process
from workloads import load

USERS = {
    "GaussianMixture(50, diag)": (
        GaussianMixture(50, covariance_type="diag", random_state=0),
        "blobs:30000:20:f8",
    ),
    "SpectralClustering(20)": (SpectralClustering(20, random_state=0), "noise:1500:3:f8"),
    "KBinsDiscretizer(32)": (KBinsDiscretizer(32, strategy="kmeans"), "noise:100000:10:f8"),
}


def fit_time(name, is_patched):
    if is_patched:
        from kmeans_core import patch_sklearn

        patch_sklearn()
    model, data = USERS[name]
    return best_time(partial(model.fit, load(data, None))).seconds


if __name__ == "__main__":
    lines = []
    for name, (_, data) in USERS.items():
        plain, patched = (in_own_process(fit_time, name, flag) for flag in (False, True))
        lines.append([name, data, duration(plain), duration(patched), f"{plain / patched:.1f}"])
    publish("patched", markdown(["fit", "data", "as it is", "patched", "speed-up"], lines))
