# The one neighbour test, for points and for boxes.
#
# A box test adds up the same terms in the same order as the point test. Rounding is monotonic, so what it says
# of a box holds for every point in it, with no margin. A box is `dim` lows followed by `dim` highs.

from libc.math cimport fabs, pow

from gridclust._core.common.base cimport greater, lesser


cdef enum:
    EUCLIDEAN = 0
    MANHATTAN = 1
    CHEBYSHEV = 2
    MINKOWSKI = 3


cdef struct Ball:  # see gridclust._geometry.ball.Ball
    int norm
    Py_ssize_t dim
    double eps, p
    double limit, surely
    const double* powers
    double steps, last_step, unit, power_limit


# Kernels are compiled once for each of these, which fixes the dimension or the norm.
cdef struct Euclidean2D:
    Ball ball

cdef struct Euclidean3D:
    Ball ball

cdef struct Charted3D:  # Euclidean, on a grid of two axes
    Ball ball

cdef struct AnyNorm2D:
    Ball ball

cdef struct AnyNorm3D:
    Ball ball

cdef struct AnyNormND:
    Ball ball

ctypedef fused Shape:
    Euclidean2D
    Euclidean3D
    Charted3D
    AnyNorm2D
    AnyNorm3D
    AnyNormND


cdef inline Ball view_ball(ball) except *:
    cdef const double[::1] powers = ball.powers
    return Ball(
        ball.norm, ball.dim, ball.eps, ball.p, ball.limit, ball.surely,
        &powers[0], ball.steps, powers.shape[0] - 1, ball.unit, ball.power_limit,
    )


cdef inline Py_ssize_t dim_of(const Shape* shape) noexcept nogil:
    if Shape is Euclidean2D or Shape is AnyNorm2D:
        return 2
    elif Shape is Euclidean3D or Shape is Charted3D or Shape is AnyNorm3D:
        return 3
    else:
        return shape.ball.dim


cdef inline int norm_of(const Shape* shape) noexcept nogil:
    if Shape is Euclidean2D or Shape is Euclidean3D or Shape is Charted3D:
        return EUCLIDEAN
    else:
        return shape.ball.norm


cdef inline double add_term(const Ball* ball, int norm, double total, double difference) noexcept nogil:
    """One column's part of the reduced distance. For MINKOWSKI it is a close lower bound: pow is too slow."""
    if norm == EUCLIDEAN:
        return total + difference * difference
    if norm == MANHATTAN:
        return total + fabs(difference)
    if norm == CHEBYSHEV:
        return greater(total, fabs(difference))
    return total + ball.powers[<int>lesser(fabs(difference) * ball.steps, ball.last_step)]


cdef inline double add_exact_term(const Ball* ball, double total, double difference) noexcept nogil:
    if ball.norm == MINKOWSKI:
        return total + pow(fabs(difference) / ball.unit, ball.p)
    return add_term(ball, ball.norm, total, difference)


cdef inline bint near_by_pow(const Ball* ball, const double* a, const double* b, Py_ssize_t b_step) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(ball.dim):
        total = add_exact_term(ball, total, a[k] - b[k * b_step])
    return total <= ball.power_limit


cdef inline bint near_in(const Shape* shape, int norm, const double* a, const double* b) noexcept nogil:
    cdef double total = -0.0  # unlike +0.0, the compiler may drop it from a sum
    cdef Py_ssize_t k
    for k in range(dim_of(shape)):
        total = add_term(&shape.ball, norm, total, a[k] - b[k])
    if norm == MINKOWSKI and (total <= shape.ball.limit) & (total > shape.ball.surely):
        return near_by_pow(&shape.ball, a, b, 1)
    return total <= shape.ball.limit


cdef inline bint near(const Shape* shape, const double* a, const double* b) noexcept nogil:
    return near_in(shape, norm_of(shape), a, b)


cdef inline bint some_near(
    const Shape* shape, const double* low, const double* high, const double* box
) noexcept nogil:
    """False if nothing between low and high can be near anything in the box."""
    cdef double total = -0.0
    cdef Py_ssize_t k, dim = dim_of(shape)
    for k in range(dim):
        total = add_term(
            &shape.ball, norm_of(shape), total, greater(greater(box[k] - high[k], low[k] - box[dim + k]), 0)
        )
    return total <= shape.ball.limit


cdef inline bint all_near(
    const Shape* shape, const double* low, const double* high, const double* box
) noexcept nogil:
    """True only if everything between low and high is near everything in the box."""
    cdef double total = -0.0
    cdef Py_ssize_t k, dim = dim_of(shape)
    for k in range(dim):
        total = add_term(&shape.ball, norm_of(shape), total, greater(box[dim + k] - low[k], high[k] - box[k]))
    return total <= shape.ball.surely


cdef inline void fit_box(const double* points, Py_ssize_t n, Py_ssize_t dim, double* box) noexcept nogil:
    """The bounds of n >= 1 points."""
    cdef Py_ssize_t i, k
    cdef double low[3]
    cdef double high[3]
    cdef Py_ssize_t first, width
    for first in range(0, dim, 3):  # three columns at a time stay in registers
        width = min(3, dim - first)
        for k in range(width):
            low[k] = high[k] = points[first + k]
        for i in range(1, n):
            for k in range(width):
                low[k] = lesser(low[k], points[i * dim + first + k])
                high[k] = greater(high[k], points[i * dim + first + k])
        for k in range(width):
            box[first + k] = low[k]
            box[dim + first + k] = high[k]
