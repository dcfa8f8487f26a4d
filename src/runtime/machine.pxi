# What Python needs to know of this build and this CPU.

cdef extern from "arch/cpu.h" nogil:
    enum:
        HAS_OPENMP

    bint cpu_has_avx2()
    bint cpu_has_avx512()
    bint cpu_has_dotprod()
    int omp_get_max_threads()
    int omp_get_num_procs()
    int omp_get_proc_bind()

cdef extern from "arch/clock.h" nogil:
    double wall_seconds()
    double thread_seconds()

cdef extern from *:
    const char *KMEANS_CORE_VERSION  # from meson.build

VERSION = KMEANS_CORE_VERSION.decode()
N_CPUS = omp_get_num_procs()
PINS_THREADS = omp_get_proc_bind() != 0


def usable_instruction_sets():
    """The instruction sets that this CPU can run, slowest first."""
    found = {"avx2": cpu_has_avx2(), "avx512": cpu_has_avx512(), "dotprod": cpu_has_dotprod()}
    return ["baseline"] + [name for name in found if found[name]]


def default_threads():
    """OpenMP's choice, which follows OMP_NUM_THREADS, threadpoolctl and CPU affinity."""
    return omp_get_max_threads()


def has_openmp():
    return HAS_OPENMP == 1
