# The Hamming and Jaccard distances, from the number of bits in which two rows differ and the number that they have set.
#
# Either is one division of whole numbers in float64, as in scikit-learn and SciPy. So ties at eps fall as there.

from libc.stdint cimport int64_t


cdef enum:
    UNION = 0  # as a divisor: the number of columns in which either row is set; see gridclust._geometry.bits


cdef inline double bit_distance(int64_t divisor, int64_t n_different, int64_t n_set) noexcept nogil:
    """`n_set` is that of both rows together."""
    if n_different == 0:
        return 0
    if divisor == UNION:
        divisor = (n_set + n_different) // 2
    return <double>n_different / <double>divisor
