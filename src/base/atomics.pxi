# The primitives of atomics.h.

cdef extern from "arch/atomics.h" nogil:
    ctypedef struct Flag:
        pass
    ctypedef struct Counter:
        pass

    void raise_flag(Flag *flag)
    void lower_flag(Flag *flag)
    bint is_raised(const Flag *flag)
    int64_t count_of(const Counter *counter)
    void set_count(Counter *counter, int64_t count)
    int64_t add_to(Counter *counter, int64_t step)
