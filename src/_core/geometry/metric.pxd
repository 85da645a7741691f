# The one neighbour test, for points and for boxes.
#
# A box test adds up the same terms in the same order as the point test. Rounding is monotonic, so what it says
# of a box holds for every point in it, with no margin. A box is `dim` lows followed by `dim` highs.
#
# A *compound* ball has more than a norm. Its first `n_space` columns may be periodic, and each later one, a time or a
# group, has a limit of its own.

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
    Py_ssize_t n_space
    const double* extents  # NULL unless compound. Of each column of space its period, or infinity; then the limits.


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

cdef struct Compound:
    Ball ball

ctypedef fused Shape:
    Euclidean2D
    Euclidean3D
    Charted3D
    AnyNorm2D
    AnyNorm3D
    AnyNormND
    Compound


cdef inline Ball view_ball(ball) except *:
    cdef const double[::1] powers = ball.powers, extents = ball.extents
    cdef const double* first_extent = NULL
    if extents is not None:
        first_extent = &extents[0]
    return Ball(
        ball.norm, ball.dim, ball.eps, ball.p, ball.limit, ball.surely,
        &powers[0], ball.steps, powers.shape[0] - 1, ball.unit, ball.power_limit, ball.n_space, first_extent,
    )


cdef inline Py_ssize_t dim_of(const Shape* shape) noexcept nogil:
    if Shape is Euclidean2D or Shape is AnyNorm2D:
        return 2
    elif Shape is Euclidean3D or Shape is Charted3D or Shape is AnyNorm3D:
        return 3
    else:
        return max(shape.ball.dim, 2)  # which it always is, but the compiler cannot know


cdef inline bint is_compound(const Shape* shape) noexcept nogil:
    return Shape is Compound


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


cdef inline double shorter_way(double period, double shortest, double longest) noexcept nogil:
    """The least that a difference between these two counts as, if it may go round instead."""
    return lesser(period - longest, shortest)  # in this order, `shortest` wins over the NaN of two infinities


cdef inline bint near_in_compound(const Ball* ball, const double* a, const double* b, Py_ssize_t b_step) noexcept nogil:
    cdef double difference, total = 0
    cdef Py_ssize_t k
    for k in range(ball.n_space, ball.dim):
        if not fabs(a[k] - b[k * b_step]) <= ball.extents[k]:
            return False
    for k in range(ball.n_space):
        difference = fabs(a[k] - b[k * b_step])
        total = add_exact_term(ball, total, shorter_way(ball.extents[k], difference, difference))
    return total <= ball.power_limit


cdef inline bint is_box_near_in_compound(
    const Ball* ball, const double* low, const double* high, const double* box, bint wholly
) noexcept nogil:
    """`all_near` if `wholly`, and else `some_near`."""
    cdef double shortest, longest, difference, total = 0
    cdef Py_ssize_t k
    for k in range(ball.dim):
        shortest = greater(greater(box[k] - high[k], low[k] - box[ball.dim + k]), 0)
        longest = greater(box[ball.dim + k] - low[k], high[k] - box[k])
        if k >= ball.n_space:
            if not (longest if wholly else shortest) <= ball.extents[k]:
                return False
            continue
        if wholly:
            difference = lesser(shorter_way(ball.extents[k], longest, shortest), ball.extents[k] / 2)
        else:
            difference = shorter_way(ball.extents[k], shortest, longest)
        total = add_term(ball, ball.norm, total, difference)
    return total <= (ball.surely if wholly else ball.limit)


cdef inline bint near_in(const Shape* shape, int norm, const double* a, const double* b) noexcept nogil:
    cdef double total = -0.0  # unlike +0.0, the compiler may drop it from a sum
    cdef Py_ssize_t k
    for k in range(dim_of(shape)):
        total = add_term(&shape.ball, norm, total, a[k] - b[k])
    if norm == MINKOWSKI and (total <= shape.ball.limit) & (total > shape.ball.surely):
        return near_by_pow(&shape.ball, a, b, 1)
    return total <= shape.ball.limit


cdef inline bint near(const Shape* shape, const double* a, const double* b) noexcept nogil:
    if Shape is Compound:
        return near_in_compound(&shape.ball, a, b, 1)
    else:
        return near_in(shape, norm_of(shape), a, b)


cdef inline bint some_near(
    const Shape* shape, const double* low, const double* high, const double* box
) noexcept nogil:
    """False if nothing between low and high can be near anything in the box."""
    cdef double total = -0.0
    cdef Py_ssize_t k, dim = dim_of(shape)
    if is_compound(shape):
        return is_box_near_in_compound(&shape.ball, low, high, box, False)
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
    if is_compound(shape):
        return is_box_near_in_compound(&shape.ball, low, high, box, True)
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
