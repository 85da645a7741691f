"""Vehicle tracks as fleets export them: one vehicle after another, each in order of time, with parked piles."""

from typing import NamedTuple

import numpy as np

METRES_A_DEGREE = 111_195
BLOCK = 180  # metres between junctions
LEGS = 400  # blocks that a vehicle drives
FIXES = 2000  # rows of one vehicle
N_DEPOTS = 30
EPS = 20  # metres

CITIES = [
    (40.73, -73.99), (51.51, -0.13), (35.68, 139.69), (-33.87, 151.21), (-23.55, -46.63),
    (19.43, -99.13), (30.04, 31.24), (6.52, 3.38), (19.08, 72.88), (39.90, 116.41),
    (1.35, 103.82), (55.76, 37.62), (34.05, -118.24), (-34.60, -58.38), (-1.29, 36.82),
    (41.01, 28.98), (-6.21, 106.85), (64.15, -21.94), (-36.85, 174.76), (61.22, -149.90),
]  # fmt: skip


class Tracks(NamedTuple):
    degrees: np.ndarray  # latitude and longitude, to five places
    metres: np.ndarray  # the same rows, each projected round its own city
    eps: float
    min_samples: int

    def planar(self):
        return self.metres, self.eps, self.min_samples

    def frame(self):
        import pandas as pd

        return pd.DataFrame({"lat": self.degrees[:, 0], "lon": self.degrees[:, 1]})


def _drive(depot, rng):
    """One vehicle's fixes, in blocks from the centre: parked at its depot, then driving, with waits and stops."""
    heading = np.cumsum(rng.choice([0, 1, -1], LEGS, p=[0.7, 0.15, 0.15])) % 4
    junctions = depot + np.cumsum(np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[heading], axis=0)
    junctions = np.vstack([depot, junctions])
    waits = rng.exponential(1.5, LEGS + 1) * (rng.random(LEGS + 1) < 0.3)  # at traffic lights
    waits[rng.integers(0, LEGS, 4)] += rng.exponential(25, 4)  # at customers
    waits[0] += rng.uniform(50, 250)
    # The times of arriving at and leaving each junction, in units of the usual time for a block.
    times = np.column_stack([rng.uniform(0.6, 1.6, LEGS + 1), waits]).ravel().cumsum()
    clock = np.linspace(times[0], times[-1], FIXES)
    fixes = np.column_stack([np.interp(clock, times, np.repeat(axis, 2)) for axis in junctions.T])
    fixes[clock <= times[1]] += rng.uniform(-0.2, 0.2, 2)  # its own place in the yard
    return fixes


def _city(n, rng):
    """Metres north and east of the centre."""
    depots = np.rint(rng.normal(0, 20, (N_DEPOTS, 2)))
    turn = rng.uniform(0, np.pi / 2)
    turn = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    tracks = []
    for _ in range(-(-n // FIXES)):
        fixes = _drive(depots[rng.integers(N_DEPOTS)], rng) * BLOCK
        error = rng.normal(0, 4, (FIXES, 2))
        error[rng.random(FIXES) < 0.02] *= 8  # reflections off buildings
        if rng.random() < 0.4:  # these receivers repeat their last fix while they stand
            has_moved = np.r_[True, (fixes[1:] != fixes[:-1]).any(axis=1)]
            error = error[np.maximum.accumulate(np.arange(FIXES) * has_moved)]
        bends = 150 * np.sin(fixes[:, ::-1] / 900)
        tracks.append((fixes + bends + error) @ turn)
    return np.concatenate(tracks)[:n]


def _place(n, centre, n_far, rng):
    """Degrees and metres of one city. Half of the far rows are at (0, 0), as from receivers without a fix."""
    scale = METRES_A_DEGREE * np.array([1, np.cos(np.radians(centre[0]))])
    degrees = _city(n, rng) / scale + centre
    far_rows = rng.integers(0, n, n_far)
    degrees[far_rows] = rng.uniform([-80, -180], [80, 180], (n_far, 2))
    degrees[far_rows[::2]] = 0
    degrees = degrees.round(5)
    return degrees, (degrees - centre) * scale


def _min_samples(rows_a_city):
    return max(10, rows_a_city // 50_000)


def one_city(n, seed=0):
    """One row in 50,000 is far away."""
    degrees, metres = _place(n, CITIES[0], n // 50_000, np.random.default_rng(seed))
    return Tracks(degrees, metres, EPS, _min_samples(n))


def twenty_cities(n, seed=0):
    """The vehicles of all cities are mixed. On the plane the cities lie as far apart as on a map of the world."""
    rng, size = np.random.default_rng(seed), -(-n // (len(CITIES) * FIXES)) * FIXES
    degrees, metres = np.empty((2, len(CITIES), size, 2))
    for number, centre in enumerate(CITIES):
        degrees[number], metres[number] = _place(size, centre, 0, rng)
        metres[number] += np.multiply(centre, METRES_A_DEGREE)
    order = rng.permutation(len(CITIES) * size // FIXES)
    degrees, metres = (rows.reshape(-1, FIXES, 2)[order].reshape(-1, 2)[:n] for rows in (degrees, metres))
    return Tracks(degrees, metres, EPS, _min_samples(size))


TRACKS = {
    "tracks 2M, one city": lambda: one_city(2_000_000),
    "tracks 2M, twenty cities": lambda: twenty_cities(2_000_000),
    "tracks 20M, one city": lambda: one_city(20_000_000),
    "tracks 20M, twenty cities": lambda: twenty_cities(20_000_000),
}
PLANAR_TRACKS = {name: lambda make=make: make().planar() for name, make in TRACKS.items()}
