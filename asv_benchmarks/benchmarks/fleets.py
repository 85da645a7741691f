"""Vehicle positions with their times, ids and groups, and particles in a periodic box."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from gridclust import DBSCAN

from . import tracks, workloads

SECONDS_A_FIX = 10
DAY = 86_400


class Fleet(NamedTuple):
    degrees: np.ndarray
    time: np.ndarray
    ids: np.ndarray
    eps: float
    min_samples: int


def _dates(seconds):
    return np.datetime64("2024-03-01", "us") + seconds.astype("timedelta64[s]")


def city_fleet(n=2_000_000, seed=0, n_days=5):
    """One vehicle after another. Each drives one shift, on one of so many days."""
    rng, (vehicles, fixes) = np.random.default_rng(seed), np.divmod(np.arange(n), tracks.FIXES)
    starts = rng.integers(0, n_days, vehicles[-1] + 1) * DAY + rng.integers(6 * 3600, 10 * 3600, vehicles[-1] + 1)
    city = tracks.one_city(n, seed)
    return Fleet(city.degrees, _dates(starts[vehicles] + fixes * SECONDS_A_FIX), 5000 + vehicles, city.eps, 5)


def with_a_parked_vehicle(fleet, seed=0):
    """The second half of the rows become one vehicle at the roadside, reporting each second with an error of 4 m."""
    rng, (degrees, time, ids) = np.random.default_rng(seed), (column.copy() for column in fleet[:3])
    half = len(ids) // 2
    errors = rng.normal(0, 4 / tracks.METRES_A_DEGREE, (len(ids) - half, 2))
    degrees[half:] = (degrees[tracks.FIXES // 2] + errors).round(5)
    time[half:], ids[half:] = _dates(np.arange(len(ids) - half)), 1
    return fleet._replace(degrees=degrees, time=time, ids=ids)


def world_fleet(n=2_000_000, seed=0):
    """Ships on great circles between ports all over the globe, with a fix every ten minutes."""
    rng, (ships, fixes) = np.random.default_rng(seed), np.divmod(np.arange(n), tracks.FIXES)
    ports = rng.normal(size=(60, 3)) * [1, 1, 0.5]
    ends = (ports / np.linalg.norm(ports, axis=1, keepdims=True))[rng.integers(0, 60, (2, ships[-1] + 1))][:, ships]
    share = (1.4 * fixes / tracks.FIXES - 0.2).clip(0, 1)[:, None]  # in port at both ends
    x, y, z = (ends[0] * (1 - share) + ends[1] * share + rng.normal(0, 5e-5, (n, 3))).T
    degrees = np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])).round(5)
    return Fleet(degrees, _dates(rng.integers(0, 30 * DAY, ships[-1] + 1)[ships] + fixes * 600), ships, 500, 5)


def real_fleet(name, eps):
    table = workloads.read(name)
    ids = np.unique(table["id"], return_inverse=True)[1]
    return Fleet(table[["lat", "lon"]].to_numpy(), table["time"].to_numpy("datetime64[us]"), ids, eps, 5)


FLEETS = {
    "city 2M": city_fleet,
    "city 2M, half of it parked": lambda: with_a_parked_vehicle(city_fleet()),
    "city 2M, over ten years": lambda: city_fleet(seed=1, n_days=3650),
    "world 2M": world_fleet,
    "buses": lambda: real_fleet("bus_austin", 50),
    "ships": lambda: real_fleet("ais_ny_harbor", 100),
}


def keyword_cases(fleet):
    """By name, the parameters and the keywords of a fit."""
    n, hours = len(fleet.ids), fleet.time.astype("datetime64[h]")
    few, many = hours.astype(np.int64) % 10, np.arange(n) // 4
    seconds, year = {"time_eps": timedelta(seconds=30)}, {"time_eps": timedelta(days=365)}
    hour = {"time_eps": timedelta(hours=1)}
    return {
        "plain": ({}, {}),
        "time, 30 s": (seconds, {"time": fleet.time}),
        "time, 1 h": (hour, {"time": fleet.time}),
        "time, 1 year": (year, {"time": fleet.time}),
        "10 groups": ({}, {"groups": few}),
        "groups of 4 rows": ({"min_samples": 3}, {"groups": many}),
        "ids": ({}, {"ids": fleet.ids}),
        "all, 1 h and 10 groups": (hour, {"time": fleet.time, "groups": few, "ids": fleet.ids}),
        "all, 30 s and groups of 4": (
            {**seconds, "min_samples": 3},
            {"time": fleet.time, "groups": many, "ids": np.arange(n) % 1000},
        ),
        "size limits": ({"min_cluster_size": 20, "max_cluster_size": 10_000}, {}),
    }


def particles(n=1_000_000, seed=0, side=100.0):
    """Half are in haloes of many sizes, some of which cross a face. With eps at 0.2 of the mean spacing."""
    rng = np.random.default_rng(seed)
    masses = rng.pareto(1.0, max(1, n // 300)).clip(max=500) + 1
    haloes = rng.choice(len(masses), n // 2, p=masses / masses.sum())
    spacing = side / n ** (1 / 3)
    inside = rng.uniform(0, side, (len(masses), 3))[haloes]
    inside += rng.normal(size=inside.shape) * (0.1 * spacing * masses[haloes] ** (1 / 3))[:, None]
    return rng.permutation(np.vstack([inside, rng.uniform(0, side, (n - n // 2, 3))])) % side, 0.2 * spacing, side


def _two_piles(n, spread, apart, rng):
    return rng.normal(0, spread, (n, 2)) + np.column_stack([np.arange(n) % 2 * apart, np.zeros(n)])


def hard_cases(n, seed=0):
    """By name, the rows, the parameters and the keywords of a fit at an eps of 1."""
    rng, numbers = np.random.default_rng(seed), np.arange(n)
    cloud, cube = rng.normal(0, 2, (n, 2)), rng.random((n, 3))
    return {
        "two parked vehicles, about eps apart": (
            _two_piles(n, 0.05, 1.2, rng),
            {"min_samples": 2},
            {"ids": numbers % 2},
        ),
        "a parked vehicle just out of reach of a crowd": (
            _two_piles(n, 1e-4, 1.01, rng),
            {},
            {"ids": numbers * (numbers % 2)},
        ),
        "four vehicles in one yard": (cloud, {}, {"ids": numbers % 4}),
        "4,000 ids needed": (cloud, {"min_samples": 4000}, {"ids": numbers % 5000}),
        "one spot, at two times just too far apart": (0 * cloud, {"time_eps": 1}, {"time": numbers % 2 * (1 + 1e-9)}),
        "one spot, with min_samples at the threshold": (
            0 * cloud,
            {"time_eps": n / 10, "min_samples": n // 5},
            {"time": numbers},
        ),
        "one spot in 8 columns, with ids and times": (
            np.zeros((n, 8)),
            {"time_eps": n / 10},
            {"time": numbers, "ids": numbers % 4},
        ),
        "ten frames at float times that must be equal": (cloud, {"time_eps": 0}, {"time": numbers % 10 / 10}),
        "a box of 1.5 eps": (1.5 * cube, {"boxsize": 1.5}, {}),
        "a box of 5 eps": (5 * cube, {"boxsize": 5}, {}),
        "piles just too far apart through a face": (_two_piles(n, 1e-4, 8.99, rng), {"boxsize": 10}, {}),
    }


class FitWithKeywords:
    params = (list(FLEETS), list(keyword_cases(city_fleet(tracks.FIXES))))
    param_names = ("input", "case")

    def setup(self, name, case):
        fleet = FLEETS[name]()
        parameters, self.keywords = keyword_cases(fleet)[case]
        parameters = {"min_samples": fleet.min_samples, **parameters}
        self.X, self.model = fleet.degrees, DBSCAN(fleet.eps, metric="geographic", n_jobs=-1, **parameters)

    def time_fit(self, *_):
        self.model.fit(self.X, **self.keywords)
