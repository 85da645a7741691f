"""Simulated data to try things on. Nothing is downloaded."""

from ._crowds import Round, simulate_crowds
from ._lidar import simulate_lidar
from ._taxis import simulate_taxis

__all__ = ["Round", "simulate_crowds", "simulate_lidar", "simulate_taxis"]

Round.__module__ = __name__  # for pickles
