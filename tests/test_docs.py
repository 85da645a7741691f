"""The examples and the code in the docs run, on small inputs."""

import doctest
import json
import re
import runpy
import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import gridclust
from gridclust.datasets import simulate_crowds

ROOT = Path(__file__).parent.parent
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


@pytest.fixture
def trips(tmp_path, monkeypatch):
    """The files that the docs speak of, in the current folder."""
    monkeypatch.chdir(tmp_path)
    rounds = [
        pd.DataFrame(
            {"id": ids, "time": pd.Timestamp("2027-01-01") + pd.Timedelta(seconds=60 * time), "lat": lat, "lon": lon}
        )
        for (lat, lon), ids, time in (
            (r.positions.T, r.ids, r.time / 5) for r in simulate_crowds(130, 40, n_in_crowds=100, crowd_rounds=(2, 25))
        )
    ]
    table = pd.concat(rounds, ignore_index=True)
    table.to_csv("trips.csv", index=False)
    dd.from_pandas(table, npartitions=3).to_parquet("trips")
    return table


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, trips, capsys):
    """A page's blocks run in order. A comment after a print is what it must print."""
    names = {"__name__": "__main__"}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(block, names)
        printed = capsys.readouterr().out
        assert all(expected in printed for expected in re.findall(r"print\(.*\)  # (.*)", block)), printed


def test_docstrings():
    failed, attempted = doctest.testmod(gridclust)
    assert attempted and not failed


@pytest.fixture
def run(monkeypatch, capsys):
    def run(example, *arguments):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [example, *arguments])
        runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_world_towns(run, trips):
    assert "The labels are the same." in run("world_towns.py", "--population", "15000")
    assert Path("world_towns.png").stat().st_size > 10_000


def test_hot_spots(run, trips):
    assert "hot spots" in run("hot_spots.py", "trips.csv")
    run("hot_spots.py", "trips.csv", "--eps", "30", "--min-samples", "200")
    spots = json.loads(Path("hot_spots.geojson").read_text())["features"]
    assert len(spots) == 4 and all(spot["properties"]["objects"] >= 20 for spot in spots)


def test_live_alerts(run, trips):
    assert run("live_alerts.py").count(" formed") >= 3
    trips.rename(columns=str.upper).to_parquet("trips.parquet")
    alerts = run("live_alerts.py", "trips.csv", "--min-samples", "15")
    assert alerts.count(" formed") == alerts.count(" dispersed (expired)") == 3
    assert run("live_alerts.py", "trips.parquet", "--min-samples", "15") == alerts


def test_lidar_objects(run, trips):
    rng = np.random.default_rng(0)
    trees = [rng.normal([x, 20, 10], 1, (200, 3)) for x in (10, 30)]
    pd.DataFrame(np.vstack([rng.random((5000, 3)) * [40, 40, 0.3], *trees]), columns=list("XYZ")).to_csv("cloud.csv")
    assert "400 of 5,400 points are raised: 2 objects" in run("lidar_objects.py", "cloud.csv")
