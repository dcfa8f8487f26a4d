"""The KMeans estimator."""

import copy
from typing import Self

from numpy.typing import ArrayLike

from kmeans_core import _defaults as default
from kmeans_core._algorithms.kmeans import fit_kmeans
from kmeans_core._data.checks import as_centers
from kmeans_core._data.samples import read_samples
from kmeans_core._data.table import in_memory, read_table
from kmeans_core._estimator import CenterEstimator
from kmeans_core._features import column_attributes
from kmeans_core._metrics import METRICS
from kmeans_core._parameters import check_parameters
from kmeans_core._typing import (
    Algorithm,
    Callback,
    Init,
    MetricName,
    Missing,
    Order,
    Seed,
    Starts,
    TableLike,
)


class KMeans(CenterEstimator):
    """K-means clustering by Lloyd's algorithm, with scikit-learn's interface and draws.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    init : "k-means++", "k-means||", "random", array or callable, default="k-means++"
        The start. A callable is run as `init(X, n_clusters, random_state=rng)` on a copy of X
        that is centred if it is dense and Euclidean. "k-means||" reads X about five times in all,
        where "k-means++" reads it for each centre. It stands in for "k-means++" on Dask input and
        from 2**32 stored values up.
    n_init : int or "auto", default="auto"
        The number of starts; the best is kept. "auto" is 10 for "random" or a callable, else 1.
    max_iter : int, default=300
        The most iterations of one start.
    tol : float, default=1e-4
        Stop when the centres' summed squared movement is at most this times the mean variance
        of the columns.
    verbose : int, default=0
        Print the inertia at each iteration.
    random_state : int, RandomState, Generator or None, default=None
        One seed gives the same bits on any machine and any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never written to.
    algorithm : "lloyd", "elkan" or "hierarchical", default="lloyd"
        The first two give the same result, by a method that the data chooses. "hierarchical" trains
        thousands of centres far sooner, and a little less well: it solves cells of the rows on
        their own, and then iterates with each row seeing only its centre's neighbours, until an
        iteration gains under 30 `tol` of the inertia. Its labels are still exact.
    compute_labels : bool, default=True
        If false, the last pass is skipped: there is no `labels_`, and `inertia_` is an estimate.
    metric : "euclidean" or "cosine", default="euclidean"
        With "cosine", centres have unit length and distances are 1 - cos.
    missing : "error" or "ignore", default="error"
        With "ignore", NaN, nulls and masked cells are missing, and only observed cells count. A
        row without any gets label -1. `transform` scales distances up to all columns.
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
        None takes the physical cores that the process may use, or the count that
        `OMP_NUM_THREADS` or threadpoolctl sets, and fewer while they are busy. -1 takes all CPUs.
        A fitted model is stored without it.
    callback : callable or None, default=None
        Called as `callback(iteration, centers, inertia)` after each iteration, counted from 1
        in each start. A true result ends the fit. A fitted model is stored without it.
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

    Examples
    --------
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> model = KMeans(2, order="center", random_state=0).fit(X)
    >>> model.cluster_centers_.tolist(), model.inertia_
    ([[0.0, 1.0], [10.0, 1.0]], 4.0)
    """

    _labels_stay_on_cluster = True
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = default.N_CLUSTERS,
        *,
        init: Init = default.INIT,
        n_init: Starts = default.N_INIT,
        max_iter: int = default.MAX_ITER,
        tol: float = default.TOL,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: Algorithm = default.ALGORITHM,
        compute_labels: bool = True,
        metric: MetricName = default.METRIC,
        missing: Missing = default.MISSING,
        max_samples: float | None = None,
        refine: int = False,
        order: Order = None,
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
        self.compute_labels = compute_labels
        self.metric = metric
        self.missing = missing
        self.max_samples = max_samples
        self.refine = refine
        self.order = order
        self.max_memory = max_memory
        self.n_threads = n_threads
        self.callback = callback
        self.progress = progress

    def fit(self, X: TableLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X.

        X may be dense, sparse, a frame, an array in a file, or a Dask array or DataFrame.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a sparse matrix, a frame or a tensor.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,) or None, default=None
            The weight of each row.

        Returns
        -------
        self

        Examples
        --------
        >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
        >>> KMeans(2, n_init=3, random_state=0).fit(X).cluster_centers_.shape
        (2, 2)
        """
        run, header = fit_kmeans(X, sample_weight, self._settings())
        return self._adopt(self._attributes(run, header) | {"n_iter_": run.n_iter})

    @classmethod
    def from_centers(
        cls,
        centers: TableLike,
        *,
        metric: MetricName = default.METRIC,
        missing: Missing = default.MISSING,
    ) -> Self:
        """A model that predicts with these centres, and that starts from them if it is fitted.

        The column names of a frame become the model's feature names.

        Parameters
        ----------
        centers : table of shape (n_clusters, n_features)
        metric, missing
            As in `KMeans`.

        Returns
        -------
        model : KMeans

        Examples
        --------
        >>> KMeans.from_centers([[0, 0], [9, 9]]).predict([[8, 7]]).tolist()
        [1]
        """
        check_parameters("from_centers", {"metric": metric, "missing": missing})
        table = read_table(centers, "centers")
        values = as_centers(table, "centers", METRICS[metric]).copy()
        read_samples(values, None, metric).check_centers(values)
        fitted = column_attributes(table.header, values.shape[1])
        fitted["cluster_centers_"] = METRICS[metric].project(values)
        # A frame stays one, so that a later fit checks its names.
        init = copy.deepcopy(in_memory(centers)) if table.header.labels else values.copy()
        return cls(len(values), init=init, metric=metric, missing=missing)._adopt(fitted)
