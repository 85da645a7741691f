"""Choosing eps: the k-distances, the clustering at many values of eps, and a suggestion."""
