# The one parallel loop. Every pass over the rows is a set of tasks run through it.
#
# A pass runs on its whole team or on the caller's thread alone, because libgomp ends the threads
# that a smaller team leaves out. Tasks are handed out in batches. Each thread begins with its own
# share of them, which is the same in every pass and so stays in its cache, and then helps others.

# A task gets its owner untyped. Each owner has a `run_` function that calls the right method.
ctypedef void (*Task)(void *owner, Index task, int thread) noexcept nogil

cdef struct Team:
    int size
    bint gives_way  # whether fewer threads may work when the machine is busy

cdef struct Member:
    Counter next_batch  # of its own share
    Index end_of_share
    int helping  # the member from whose share it takes batches
    # In seconds: its CPU clock at its first batch, and the CPU time of its batches.
    double cpu_at_start, busy
    char[CACHE_LINE] apart  # keeps the members out of each other's cache lines


@cython.final
@cython.freelist(4)
cdef class Pass:
    """Tasks 0 to n_tasks - 1 of an owner, in batches of `batch_size`."""

    cdef Task task
    cdef void *owner
    cdef Index n_tasks, batch_size, n_batches
    cdef Member *members
    cdef int n_members
    cdef Errands errands
    cdef Counter n_done  # batches, counted only for the errands
    cdef double check_at  # when thread 0 next looks for signals
    # That clock is slow to read, and only a long batch is likely to have lost its core.
    cdef bint reads_cpu_clock
    cdef Flag stopped
    cdef object interruption

    def __dealloc__(self):
        PyMem_Free(self.members)

    cdef int cut_into_batches(self, double cost, double unevenness, int n_threads) except -1:
        cdef double n_batches = max(min(cost / LEAST_BATCH_COST, BATCHES_PER_THREAD * n_threads),
                                    cost * unevenness / MOST_BATCH_COST, 1)
        self.batch_size = max(<Index>(self.n_tasks / n_batches), 1)
        self.n_batches = ceil_div(self.n_tasks, self.batch_size)
        return 0

    cdef inline void run_batch(self, Index batch, int thread) noexcept nogil:
        cdef Index first = batch * self.batch_size, i
        if not is_raised(&self.stopped):
            for i in range(first, min(first + self.batch_size, self.n_tasks)):
                self.task(self.owner, i, thread)

    cdef inline void heed_signals(self, double now) noexcept nogil:
        if now > self.check_at:
            self.check_at = now + SECONDS_BETWEEN_SIGNAL_CHECKS
            with gil:
                self.check_signals()

    cdef void check_signals(self) noexcept:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            self.interruption = error
            raise_flag(&self.stopped)

    cdef void run_alone(self) noexcept nogil:
        cdef Index batch
        self.run_batch(0, 0)
        if self.n_batches > 1:
            self.check_at = wall_seconds() + SECONDS_BETWEEN_SIGNAL_CHECKS
        for batch in range(1, self.n_batches):
            self.run_batch(batch, 0)
            self.heed_signals(wall_seconds())

    cdef int run_together(self, int n_threads, bint gives_way) except -1:
        cdef double began = wall_seconds(), total = 0, longest = 0, now
        cdef Index _
        cdef int m
        self.members = <Member *>PyMem_Malloc(n_threads * sizeof(Member))
        if self.members == NULL:
            raise MemoryError
        self.n_members, self.check_at = n_threads, began + SECONDS_BETWEEN_SIGNAL_CHECKS
        for m in range(n_threads):
            set_count(&self.members[m].next_batch, ceil_div(self.n_batches * m, n_threads))
            self.members[m].end_of_share = ceil_div(self.n_batches * (m + 1), n_threads)
            self.members[m].helping, self.members[m].busy = m, 0
        if self.errands is not None:
            # Thread 0 must stay to the end, for the others may need it. Their waits for it say
            # nothing of the machine's load.
            for _ in prange(n_threads, nogil=True, num_threads=n_threads, schedule="static"):
                self.work_with_errands(threadid())
            return 0
        # Each turn of this loop claims one batch, though not the one of its number.
        for _ in prange(self.n_batches, nogil=True, num_threads=n_threads, schedule="dynamic"):
            self.run_next_batch(threadid())
        if gives_way:
            now = wall_seconds()
            for m in range(n_threads):
                total, longest = total + self.members[m].busy, max(longest, self.members[m].busy)
            courtesy.record(now - began, min(total, 2 * longest), now)
        return 0

    cdef bint run_next_batch(self, int thread) noexcept nogil:
        """False if none is left."""
        cdef Member *member = self.members + thread
        cdef Index batch = self.claim(member)
        cdef double began, now
        if batch < 0:
            return False
        began = wall_seconds()
        if self.reads_cpu_clock and member.busy == 0:
            member.cpu_at_start = thread_seconds()
        self.run_batch(batch, thread)
        now = wall_seconds()
        if self.reads_cpu_clock and now - began > SHORTEST_STALL:
            member.busy = thread_seconds() - member.cpu_at_start
        else:
            member.busy += now - began
        if thread == 0:
            self.heed_signals(now)
        return True

    cdef inline Index claim(self, Member *member) noexcept nogil:
        cdef Member *helped
        cdef Index batch
        cdef int _
        for _ in range(self.n_members):
            helped = self.members + member.helping
            if count_of(&helped.next_batch) < helped.end_of_share:
                batch = add_to(&helped.next_batch, 1)
                if batch < helped.end_of_share:
                    return batch
            member.helping = (member.helping + 1) % self.n_members
        return -1

    cdef void work_with_errands(self, int thread) noexcept nogil:
        while self.run_next_batch(thread):
            add_to(&self.n_done, 1)
            if thread == 0:
                self.errands.serve_if_asked()
        if thread == 0:
            self.errands.serve_until(&self.n_done, self.n_batches)


cdef int run_tasks(Task task, object owner, Index n_tasks, double cost, Team team,
                   Errands errands=None, double unevenness=1) except -1:
    """Run tasks 0 to n_tasks - 1, which cost about `cost` cycles in all, and answer Ctrl-C.

    A task may cost `unevenness` times the mean.
    """
    cdef int n_threads = team.size if n_tasks > 1 else 1
    cdef Pass work = Pass.__new__(Pass)
    if cost < COST_WORTH_A_TEAM + COST_PER_MEMBER * n_threads:
        n_threads = 1
    elif team.gives_way and n_threads > 1:
        n_threads = courtesy.team_size(n_threads, wall_seconds())
    work.task, work.owner, work.n_tasks, work.errands = task, <void *>owner, n_tasks, errands
    work.cut_into_batches(cost, unevenness, n_threads)
    if n_threads > 1:
        work.reads_cpu_clock = team.gives_way and cost > MOST_BATCH_COST
        work.run_together(n_threads, team.gives_way)
    elif cost < COST_WORTH_THE_GIL and work.n_batches == 1:
        work.run_batch(0, 0)
    else:
        with nogil:
            work.run_alone()
    if work.interruption is not None:
        raise work.interruption
    return PyErr_CheckSignals()


cdef Index rows_per_task(Index n_rows, Index most, Team team) noexcept nogil:
    """Whole blocks, and few enough that each thread has several tasks."""
    return BLOCK * max(min(most, n_rows // (TASKS_PER_THREAD * team.size)) // BLOCK, 1)
