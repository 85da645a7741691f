"""Kernels for the Hamming and Jaccard distances between rows of bits."""
