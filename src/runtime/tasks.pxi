# The one parallel loop. Every pass over the rows is a set of tasks run through it.

# A task gets its owner untyped. Each owner has a `run_` function that calls the right method.
ctypedef void (*Task)(void *owner, Index task, int thread) noexcept nogil

# Costs are rough counts of CPU cycles.
cdef double COST_WORTH_A_THREAD = 3e4
cdef double COST_BETWEEN_SIGNAL_CHECKS = 3e8


cdef int run_tasks(Task task, object owner, Index n_tasks, double cost, int n_threads,
                   Errands errands=None) except -1:
    """Run tasks 0 to n_tasks - 1 without the GIL, pausing now and then for Ctrl-C."""
    cdef void *state = <void *>owner
    cdef int team = <int>max(1, min(<double>min(n_threads, n_tasks), cost / COST_WORTH_A_THREAD))
    cdef Index n_rounds = 1 + <Index>(cost / (team * COST_BETWEEN_SIGNAL_CHECKS))
    cdef Index per_round = round_up(ceil_div(n_tasks, n_rounds), team)
    cdef Index start = 0, stop, i
    cdef Counter n_begun, n_done
    while start < n_tasks:
        stop = min(start + per_round, n_tasks)
        if team == 1:
            with nogil:
                for i in range(start, stop):
                    task(state, i, 0)
        elif errands is None:
            for i in prange(start, stop, nogil=True, num_threads=team, schedule="dynamic",
                            chunksize=1 + per_round // (32 * team)):
                task(state, i, threadid())
        else:
            set_count(&n_begun, start)
            set_count(&n_done, start)
            for i in prange(team, nogil=True, num_threads=team, schedule="static"):
                work_with_errands(task, state, &n_begun, &n_done, stop, errands, threadid())
        PyErr_CheckSignals()
        start = stop
    return 0


cdef void work_with_errands(Task task, void *owner, Counter *n_begun, Counter *n_done, Index stop,
                            Errands errands, int thread) noexcept nogil:
    cdef Index i = add_to(n_begun, 1)
    while i < stop:
        task(owner, i, thread)
        add_to(n_done, 1)
        if thread == 0:
            errands.serve_if_asked()
        i = add_to(n_begun, 1)
    if thread == 0:
        errands.serve_until(n_done, stop)
