"""What column names tell: which are latitude and longitude, and whether two tables have the same columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

DEGREES, RADIANS = "degrees", "radians"
LATITUDE, LONGITUDE = frozenset({"lat", "latitude"}), frozenset({"lon", "lng", "long", "longitude"})
CHANGE_OF_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")  # stop|Lat, GPS|Longitude
LETTERS = re.compile(r"[^\W\d_]+")
MOST_LISTED = 20


def split_words(name: str) -> list[str]:
    """The words in lower case, split at punctuation, digits and changes of case."""
    return LETTERS.findall(CHANGE_OF_CASE.sub(" ", name).lower())


def list_names(names: Sequence[Any]) -> str:
    listed = ", ".join(map(repr, names[:MOST_LISTED]))
    return listed if len(names) <= MOST_LISTED else f"{listed} and {len(names) - MOST_LISTED:,} more"


@lru_cache(maxsize=64)  # a stream brings the same names with each call
def find_candidates(names: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The columns that could be the latitude, and those that could be the longitude."""
    latitudes, longitudes = [], []
    for name in names:
        words = {*split_words(str(name)), _plain(name)}
        if words & LATITUDE and not words & LONGITUDE:
            latitudes.append(name)
        elif words & LONGITUDE and not words & LATITUDE:
            longitudes.append(name)
    if len(latitudes) == 1 or len(longitudes) == 1:  # no second pair: "lon" is meant, and not "long_name" beside it
        plain_latitudes = [name for name in latitudes if _plain(name) in LATITUDE]
        plain_longitudes = [name for name in longitudes if _plain(name) in LONGITUDE]
        if plain_latitudes and plain_longitudes:  # but "lat" is no partner for "pickup_lon" beside "pickup_lat"
            latitudes, longitudes = plain_latitudes, plain_longitudes
    return tuple(latitudes), tuple(longitudes)


def _plain(name: Any) -> str:
    return str(name).strip().lower()


def names_tell(names: Sequence[Any]) -> bool:
    """Whether just one column is the latitude and one the longitude."""
    latitudes, longitudes = find_candidates(tuple(names))
    return len(latitudes) == len(longitudes) == 1


def choose_columns(names: Sequence[Any], unit: str | None) -> list[Any]:
    """The columns to read: latitude and longitude if the unit is an angle, and all of them if it is None."""
    if unit is None:
        return list(names)
    latitudes, longitudes = find_candidates(tuple(names))
    if len(latitudes) == len(longitudes) == 1:
        return [*latitudes, *longitudes]
    if latitudes and longitudes:
        raise ValueError(
            f"Several columns could be the coordinates: {list_names(latitudes + longitudes)}. "
            f"Pass just the two to use, as in X[{[latitudes[0], longitudes[0]]}]."
        )
    has_text = any(isinstance(name, (str, tuple)) for name in names)
    contradicts_order = len(names) == 2 and (names[0] in longitudes or names[1] in latitudes)
    if not has_text or (unit == RADIANS and not contradicts_order):  # scikit-learn's haversine goes by position
        return list(names)
    raise ValueError(
        f"The column names do not tell which is the latitude and which the longitude: {list_names(names)}. "
        "Rename those two to 'lat' and 'lon' (on a map, y is the latitude and x the longitude), or pass an array "
        "with the latitude first."
    )


def match_columns(names: Sequence[str], expected: Sequence[str]) -> list[int] | None:
    """Where each expected column is among the names, in any case. None if they are not the same columns."""
    if list(names) == list(expected):
        return list(range(len(names)))
    for spell in (str, _plain):
        places = {spell(name): place for place, name in enumerate(names)}
        wanted = [spell(name) for name in expected]
        if len(places) == len(names) == len(wanted) and set(wanted) == set(places):
            return [places[name] for name in wanted]
    return None
