# Calls to users' code from inside a pass. Only the caller's thread makes them: it may hold a lock
# that the code needs, as inside h5py's `visititems`, and the code may not be safe in threads.

from queue import Empty, SimpleQueue

# How long the caller's thread waits for a request before it looks whether the pass has ended.
cdef double ERRAND_WAIT_SECONDS = 2e-4


@cython.final
cdef class Errands:
    """The calls that other threads are waiting for thread 0 to make."""

    cdef Counter n_waiting
    cdef object requests
    cdef object failure  # the first exception, after which no more calls are made

    def __init__(self):
        self.requests = SimpleQueue()

    cdef object call(self, function, argument, int thread):
        if thread == 0:
            self.serve(0)
            return function(argument)
        reply = SimpleQueue()
        self.requests.put((function, argument, reply))
        add_to(&self.n_waiting, 1)
        result = reply.get()
        if self.has_failed():
            raise self.failure
        return result

    cdef bint has_failed(self) noexcept:
        with cython.critical_section(self):
            return self.failure is not None

    cdef void fail(self, error) noexcept:
        with cython.critical_section(self):
            if self.failure is None:
                self.failure = error

    cdef void serve(self, double patience) noexcept:
        """Answer all requests, waiting `patience` seconds for each."""
        while True:
            reply = result = None
            try:
                function, argument, reply = self.requests.get(timeout=patience)
                add_to(&self.n_waiting, -1)
                if not self.has_failed():
                    result = function(argument)
            except BaseException as error:
                if reply is None and isinstance(error, Empty):
                    return
                self.fail(error)
            if reply is not None:
                reply.put(result)

    cdef inline void serve_if_asked(self) noexcept nogil:
        if count_of(&self.n_waiting) > 0:
            with gil:
                self.serve(0)

    cdef void serve_until(self, const Counter *n_done, Index n_tasks) noexcept nogil:
        while count_of(n_done) < n_tasks:
            with gil:
                self.serve(ERRAND_WAIT_SECONDS)
