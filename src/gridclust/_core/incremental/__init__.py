"""The kernels of the incremental engine."""
