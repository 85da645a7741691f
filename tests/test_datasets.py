"""The simulated tables hold what their docstrings say."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gridclust import DBSCAN, summarize
from gridclust.datasets import simulate_lidar, simulate_taxis


def test_each_taxi_reports_every_30_seconds_at_a_speed_that_is_possible():
    taxis = pd.DataFrame(simulate_taxis(20))
    assert taxis["time"].is_monotonic_increasing and taxis["time"].dt.hour.between(18, 21).all()
    assert taxis["id"].value_counts().tolist() == [480] * 20
    steps = taxis.groupby("id").diff().dropna()
    assert (steps["time"] == pd.Timedelta(seconds=30)).all()
    assert 150 < np.hypot(steps["lat"] * 111_200, steps["lon"] * 74_200).max() < 250


@pytest.mark.parametrize("seed", range(3))
def test_taxis_gather_at_five_ranks_a_stadium_and_a_breakdown(seed):
    taxis = pd.DataFrame(simulate_taxis(random_state=seed))
    taxis["cluster"] = DBSCAN(20, min_samples=200, metric="geographic").fit_predict(taxis)
    spots = [spot for label, spot in taxis.groupby("cluster") if label >= 0]
    breakdowns = [spot for spot in spots if (spot["id"] == 0).mean() > 0.5]
    stadiums = [spot for spot in spots if spot["time"].between("2025-06-06 20:30", "2025-06-06 21:30").mean() > 0.9]
    assert (len(spots), len(breakdowns), len(stadiums)) == (7, 1, 1)


def test_the_scan_has_one_object_on_each_plot():
    cloud = simulate_lidar(random_state=1)
    raised = cloud[cloud["z"] > 4]
    objects = summarize(raised, DBSCAN(2).fit_predict(raised))
    plots = sorted(zip(objects["center_x"] // 25, objects["center_y"] // 25, strict=True))
    assert plots == list(np.ndindex(6, 6)) and len(raised) < len(cloud) / 2


@pytest.mark.parametrize("simulate", [simulate_taxis, simulate_lidar])
def test_the_seed_decides_the_data(simulate):
    assert_array_equal(simulate(5), simulate(5, random_state=np.random.default_rng(0)))
    assert not np.array_equal(simulate(5), simulate(5, random_state=1))


@pytest.mark.parametrize(("simulate", "name"), [(simulate_taxis, "n_taxis"), (simulate_lidar, "n_points")])
@pytest.mark.parametrize("size", [0, 2.5, "many"])
def test_a_bad_size_is_refused(simulate, name, size):
    with pytest.raises(ValueError, match=name):
        simulate(size)
