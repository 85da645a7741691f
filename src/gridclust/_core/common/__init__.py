"""Containers that several kernels share."""
