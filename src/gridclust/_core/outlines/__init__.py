"""The kernels that outline clusters."""
