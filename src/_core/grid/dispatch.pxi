# The one dispatch on shape. A kernel includes this after its struct `Task` and its function `run_task(shape, task)`.

from gridclust._core.geometry.metric cimport (
    EUCLIDEAN, AnyNorm2D, AnyNorm3D, Ball, Charted3D, Compound, Euclidean2D, Euclidean3D, view_ball,
)


cdef int run_for_shape(layout, Task* task) except -1:
    """Call the version of `run_task` that was compiled for the layout's norm and dimension, without the GIL."""
    cdef Ball ball = view_ball(layout.ball)
    cdef bint is_charted = layout.shell.n_axes < ball.dim
    with nogil:
        if ball.extents:
            run_task(<Compound*>&ball, task)
        elif is_charted:
            run_task(<Charted3D*>&ball, task)
        elif ball.norm == EUCLIDEAN and ball.dim == 2:
            run_task(<Euclidean2D*>&ball, task)
        elif ball.norm == EUCLIDEAN:
            run_task(<Euclidean3D*>&ball, task)
        elif ball.dim == 2:
            run_task(<AnyNorm2D*>&ball, task)
        else:
            run_task(<AnyNorm3D*>&ball, task)
    return 0
