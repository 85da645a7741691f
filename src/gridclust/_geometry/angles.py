"""Points on the sphere that are not yet unit vectors."""

from typing import NamedTuple

from .._base.types import Floats


class Angles(NamedTuple):
    """Rows of latitude and longitude, not yet checked. A route that takes these never stores their vectors."""

    values: Floats
    in_degrees: bool
    pole: float  # the highest latitude
