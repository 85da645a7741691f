"""The kernels of ClusterStream."""
