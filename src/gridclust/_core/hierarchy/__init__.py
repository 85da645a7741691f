"""The kernels of HDBSCAN, from a spanning tree to labels."""
