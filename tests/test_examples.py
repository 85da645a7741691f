"""The scripts in examples/ run: on simulated data, and on files as people save them."""

import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gridclust.datasets import simulate_crowds

ROOT = Path(__file__).parent.parent


@pytest.fixture
def trips(tmp_path, monkeypatch):
    """Four crowds among walkers, as trips.csv in the current folder."""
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
    return table


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(example, *arguments):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [example, *arguments])
        runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_world_towns(run):
    assert "The labels are the same." in run("world_towns.py", "--population", "15000")
    assert Path("world_towns.png").stat().st_size > 10_000


def test_examples_need_no_file(run):
    assert re.search(r"there are \d+ hot spots", run("hot_spots.py"))
    assert "there are 7 hot spots" in run("hot_spots.py", "--eps", "30")
    assert ": 36 objects" in run("lidar_objects.py")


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


def test_lidar_objects(run):
    rng = np.random.default_rng(0)
    trees = [rng.normal([x, 20, 10], 1, (200, 3)) for x in (10, 30)]
    pd.DataFrame(np.vstack([rng.random((5000, 3)) * [40, 40, 0.3], *trees]), columns=list("XYZ")).to_csv("cloud.csv")
    assert re.search(r"(?<![\d,])400 of 5,400 points are raised: 2 objects", run("lidar_objects.py", "cloud.csv"))


@pytest.fixture
def buses(tmp_path, monkeypatch):
    """Three buses that stand together for 20 minutes, and one elsewhere. Their ids differ only as text."""
    monkeypatch.chdir(tmp_path)
    rows = [
        (name, f"2024-05-13T12:{minute:02}:00", 48.137 + 0.1 * (name == "NA") + minute / 1e6, 11.575)
        for minute in range(0, 20, 2)
        for name in ("7", "07", "007", "NA")
    ]
    return pd.DataFrame(rows, columns=["id", "time", "lat", "lon"])


FORMED = "2024-05-13 12:10:00+00:00  cluster 0 formed: 3 objects at 48.13701, 11.57500"


@pytest.mark.parametrize(
    ("saved", "options"),
    [
        ({}, []),
        ({"sep": "\t"}, []),
        ({"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"}, []),
        ({"sep": ";", "decimal": ","}, ["--decimal", ","]),
        ({"sep": "\t", "encoding": "utf-16"}, ["--encoding", "utf-16"]),
        ({"header": ["ID", "Timestamp", "stop_lat", "decimalLongitude"]}, []),
        ({"header": ["id", "time", "stopLat", "stopLng"]}, []),
        (
            {"header": ["Bus", "Zeit", "Breite", "Länge (°)"]},
            ["--id", "Bus", "--time", "zeit", "--lat", "Breite", "--lon", "Länge (°)"],
        ),
    ],
)
def test_examples_read_files_as_people_save_them(run, buses, saved, options):
    buses.to_csv("buses.csv", index=False, **saved)
    assert FORMED in run("live_alerts.py", "buses.csv", *options)


def test_examples_prefer_plain_names(run, buses):
    buses.assign(end_lat=1).to_csv("buses.csv", index=False)
    assert FORMED in run("live_alerts.py", "buses.csv")


def test_examples_read_counts_from_1970(run, buses):
    buses.assign(time=buses["time"].astype("datetime64[ms]").astype("int64")).to_csv("buses.csv", index=False)
    assert FORMED in run("live_alerts.py", "buses.csv", "--time-unit", "ms")


def test_examples_skip_and_count_rows_without_a_position(run, buses):
    places = [(0, 0), (91, 181), (48, 181), ("", ""), ("n/a", 11)]
    nowhere = [buses.assign(id=buses["id"] + f"-{k}", lat=lat, lon=lon) for k, (lat, lon) in enumerate(places)]
    pd.concat([buses, *nowhere]).to_csv("buses.csv", index=False)
    alerts, spots = run("live_alerts.py", "buses.csv"), run("hot_spots.py", "buses.csv", "--eps", "50")
    assert all(re.search(r"\b40 rows have a position; 200 have none", printed) for printed in (alerts, spots))
    assert FORMED in alerts and alerts.count("formed") == 1 and "are 1 hot spots" in spots


@pytest.mark.parametrize(
    ("example", "change", "sentence"),
    [
        ("hot_spots.py", lambda table: table[:5], "too few"),
        ("hot_spots.py", lambda table: table[:0], "too few"),
        ("hot_spots.py", lambda table: table.assign(lat=48), "Choose one with --eps"),
        ("hot_spots.py", lambda table: table.rename(columns={"lat": "y"}), "Name one with --lat"),
        ("hot_spots.py", lambda table: table.rename(columns={"lat": "a_lat"}).assign(b_lat=1), "Name one with --lat"),
        ("hot_spots.py", lambda table: table.assign(lat="48,137"), "row 1, lat is '48,137'.*--decimal"),
        ("live_alerts.py", lambda table: table[:2], "too few"),
        ("live_alerts.py", lambda table: table[:0], "too few"),
        ("live_alerts.py", lambda table: table.assign(id=range(40)), "ids name rows"),
        ("live_alerts.py", lambda table: table.assign(id=[*range(39), 0]), "ids name rows"),
        ("live_alerts.py", lambda table: table.assign(time="01/02/2024 12:00"), "row 1, .*--time-format"),
        ("live_alerts.py", lambda table: table.assign(time=""), "No row has a time"),
        ("lidar_objects.py", lambda table: table[:3].assign(x=1, y=2, z=3), "too few"),
        ("lidar_objects.py", lambda table: table[:0].assign(x=1, y=2, z=3), "too few"),
    ],
)
def test_examples_refuse_with_a_sentence(run, buses, example, change, sentence):
    change(buses).to_csv("changed.csv", index=False)
    with pytest.raises(SystemExit, match=sentence):
        run(example, "changed.csv")


@pytest.mark.parametrize("text", ["", "lat,lon\n48,137,11,575\n"])
def test_examples_refuse_what_is_no_table(run, buses, text):
    Path("odd.csv").write_text(text)
    with pytest.raises(SystemExit, match="Cannot read"):
        run("hot_spots.py", "odd.csv")


def test_examples_may_find_nothing(run, buses):
    buses.assign(x=range(40), y=1, z=np.arange(40) * 9).to_csv("sparse.csv", index=False)
    assert "are 0 hot spots" in run("hot_spots.py", "sparse.csv", "--eps", "0.01")
    assert ": 0 objects, 100% noise" in run("lidar_objects.py", "sparse.csv")
