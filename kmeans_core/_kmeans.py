"""The KMeans estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core._algorithms.fit import Settings, fit
from kmeans_core._algorithms.monitor import Callback
from kmeans_core._algorithms.seeding import Init, unit_rows
from kmeans_core._backend import kernels
from kmeans_core._data.checks import Table, as_centers, is_dask
from kmeans_core._data.samples import Samples
from kmeans_core._estimator import CenterEstimator
from kmeans_core._random import Seed


class KMeans(CenterEstimator):
    """K-means clustering by Lloyd's algorithm, with scikit-learn's interface and draws.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    init : "k-means++", "random", array or callable, default="k-means++"
        The start. A callable is run as `init(X, n_clusters, random_state=rng)` on a copy of X
        that is centred if it is dense and Euclidean.
    n_init : int or "auto", default="auto"
        The number of starts; the best is kept. "auto" is 10 for "random" or a callable, else 1.
    max_iter : int, default=300
        The most iterations of one start.
    tol : float, default=1e-4
        Stop when the centres' summed squared movement is at most this times the mean variance
        of the columns.
    verbose : int, default=0
        Print the inertia at each iteration.
    random_state : int, RandomState or None, default=None
        One seed gives the same bits on any machine and any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never written to.
    algorithm : "lloyd" or "elkan", default="lloyd"
        Has no effect: both name the same result, and the method is chosen by the data.
    metric : "euclidean" or "cosine", default="euclidean"
        With "cosine", centres have unit length and distances are 1 - cos.
    max_samples : int, float or None, default=None
        Seed and iterate on a random sample of this many rows, or of this fraction of them,
        and then label all rows. The sample has at least `n_clusters` rows.
    refine : bool or int, default=False
        Search on from Lloyd's local minimum. An integer asks for that many times the effort.
    order : "size", "center" or None, default=None
        Number the clusters by falling weight, or by their centres' coordinates.
    max_memory : int or None, default=None
        The bytes of working memory, by default half of what is available. It decides what is
        cached, and never the result.
    n_threads : int or None, default=None
        None follows `OMP_NUM_THREADS`, threadpoolctl and CPU affinity. Not pickled.
    callback : callable or None, default=None
        Called as `callback(iteration, centers, inertia)` after each iteration, counted from 1
        in each start. A true result ends the fit. Not pickled.
    progress : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 input, otherwise float64.
    labels_ : int32 ndarray of shape (n_samples,)
        Each row's nearest centre.
    inertia_ : float
        The weighted sum of squared distances, or of 1 - cos, to the nearest centres.
    n_iter_ : int
        The iterations of the winning start.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if every column of X has a string for a name.
    """

    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        max_samples: float | None = None,
        refine: int = False,
        order: str | None = None,
        max_memory: float | None = None,
        n_threads: int | None = None,
        callback: Callback | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.max_samples = max_samples
        self.refine = refine
        self.order = order
        self.max_memory = max_memory
        self.n_threads = n_threads
        self.callback = callback
        self.progress = progress

    def fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. `y` is ignored.

        X may be dense, sparse, a frame, an array in a file, or a Dask array or DataFrame.
        """
        columns = self._checked_columns(X)
        settings = Settings._make([getattr(self, name) for name in Settings._fields])
        run = fit(X, sample_weight, settings)
        return self._adopt(
            cluster_centers_=run.centers,
            labels_=run.labels,
            inertia_=run.cost,
            n_iter_=run.n_iter,
            n_features_in_=run.centers.shape[1],
            **columns,
        )

    @classmethod
    def from_centers(cls, centers: Table, *, metric: str = "euclidean") -> Self:
        """A model that predicts with these centres, and that starts from them if it is fitted.

        The column names of a frame become the model's feature names.
        """
        values = as_centers(centers, "centers", metric == "cosine").copy()
        model = cls(len(values), init=values.copy(), metric=metric)
        samples, columns = model._training_data(centers, None)
        samples.check_centers(values)
        return model._adopt(
            cluster_centers_=unit_rows(values) if samples.cosine else values, **columns
        )

    def align_to(self, old_model: CenterEstimator) -> Self:
        """Renumber this model's clusters, in place, to match those of an earlier model.

        Clusters are paired so that the summed squared distance between partners is least.
        If the models differ in size, unpaired clusters take the numbers that are left.
        """
        from scipy.optimize import linear_sum_assignment

        centers = as_centers(self._fitted_centers(), "cluster_centers_", False)
        old = as_centers(old_model.cluster_centers_, "cluster_centers_", False)
        names = [getattr(model, "feature_names_in_", None) for model in (self, old_model)]
        if names[0] is not None and names[1] is not None and list(names[0]) != list(names[1]):
            raise ValueError("The two models were fitted on different columns.")
        samples = Samples(old, None, self.metric, self.n_threads)
        costs = kernels.Pairwise(
            samples.rows, samples.check_centers(centers), False, False
        ).matrix()
        numbers, partners = linear_sum_assignment(costs)
        kept = numbers < len(centers)
        ranking = np.full(len(centers), -1)
        ranking[numbers[kept]] = partners[kept]
        ranking[ranking < 0] = np.setdiff1d(np.arange(len(centers)), partners[kept])
        self.cluster_centers_ = centers[ranking]
        if hasattr(self, "labels_"):
            renumber: Any = np.argsort(ranking).astype(np.int32).take
            labels: Any = self.labels_
            self.labels_ = labels.map_blocks(renumber) if is_dask(labels) else renumber(labels)
        return self
