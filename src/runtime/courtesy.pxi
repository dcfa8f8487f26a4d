# Giving way on a busy machine.
#
# OpenMP's threads spin while they wait for each other. If one of them has no core, a pass of
# microseconds lasts a whole time slice, and the spinning keeps others off the cores too. So when
# passes take longer than half the team would need, the team is halved for a while.

@cython.final
cdef class Courtesy:
    """What this process has learnt of the machine's load. Times are in seconds."""

    cdef readonly int n_halvings
    cdef double credit  # time that threads have lately saved, which excuses a rare stall
    cdef double pause  # how long the last halving was to last
    cdef double resume_at

    def __init__(self):
        self.credit, self.pause = FIRST_CREDIT, 0

    cpdef int team_size(self, int wanted, double now) noexcept:
        with cython.critical_section(self):
            if self.n_halvings and now >= self.resume_at:
                self.n_halvings -= 1
                self.credit, self.resume_at = FIRST_CREDIT, now + self.pause
            return max(wanted >> self.n_halvings, 1)

    cpdef void record(self, double took, double half_team_needs, double now) noexcept:
        """Take in a pass that ran on several threads."""
        cdef double saved = half_team_needs - took
        # A slight loss is only the cost of waking, and a long pass has waited for something else.
        if -SHORTEST_STALL < saved < 0 or (saved < 0 and took > LONGEST_STALLED_PASS):
            return
        with cython.critical_section(self):
            self.credit = min(self.credit + (CREDITED_SHARE * saved if saved > 0 else saved),
                              MOST_CREDIT)
            if self.credit == MOST_CREDIT:
                self.pause = 0
            elif self.credit < 0:
                self.pause = min(max(PAUSE_GROWTH * self.pause, FIRST_PAUSE), LONGEST_PAUSE)
                self.n_halvings = min(self.n_halvings + 1, 30)
                self.credit, self.resume_at = FIRST_CREDIT, now + self.pause


cdef Courtesy courtesy = Courtesy()
