# The one parallel loop. Every pass over the rows is a set of tasks run through it.

ctypedef void (*Task)(void *owner, Index task, int thread) noexcept nogil

# Costs are rough counts of CPU cycles.
cdef double COST_WORTH_A_THREAD = 3e4
cdef double COST_BETWEEN_SIGNAL_CHECKS = 3e8


cdef int run_tasks(Task task, object owner, Index n_tasks, double cost, int n_threads) except -1:
    """Run tasks 0 to n_tasks - 1 without the GIL, pausing now and then for Ctrl-C."""
    cdef void *state = <void *>owner
    cdef int team = <int>max(1, min(<double>min(n_threads, n_tasks), cost / COST_WORTH_A_THREAD))
    cdef Index n_rounds = 1 + <Index>(cost / (team * COST_BETWEEN_SIGNAL_CHECKS))
    cdef Index per_round = round_up(ceil_div(n_tasks, n_rounds), team)
    cdef Index start = 0, stop, i
    while start < n_tasks:
        stop = min(start + per_round, n_tasks)
        if team == 1:
            with nogil:
                for i in range(start, stop):
                    task(state, i, 0)
        else:
            for i in prange(start, stop, nogil=True, num_threads=team, schedule="dynamic",
                            chunksize=1 + per_round // (32 * team)):
                task(state, i, threadid())
        PyErr_CheckSignals()
        start = stop
    return 0


def default_threads():
    """OpenMP's choice, which follows OMP_NUM_THREADS, threadpoolctl and CPU affinity."""
    return omp_get_max_threads()


def has_openmp():
    return HAS_OPENMP == 1
