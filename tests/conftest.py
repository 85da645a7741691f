import os
import signal
import sys
import zlib

import matplotlib
import pytest

from asv_benchmarks.benchmarks import workloads
from chunk_log import ChunkLog
from gridclust._base import threads
from gridclust._routes.grid import tuning as grid_tuning

pytest_plugins = ["selection"]

matplotlib.use("agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with Ctrl-C ignored

# The sizes below which work stays on one thread or in one chunk, and what the fixture `threaded` makes of them.
LOW_THRESHOLDS = {
    threads: {"ROWS_A_THREAD": 1, "QUICK": 0, "LONG_PASS": 500},
    grid_tuning: {
        "LEAST_ROWS": 0,
        "ROWS_A_BATCH": 211,
        "ROWS_IN_ONE_BUCKET": 100,
        "ROWS_A_BUCKET": 50,
        "LEAST_ROWS_TO_CHART": 0,
        "LEAST_ROWS_TO_CHART_A_BOX": 0,
        "LEAST_TIMED_ROWS_TO_CHART": 0,
        "LEAST_ROWS_TO_LOOK_UP": 0,
        "LEAST_ROWS_AS_ANGLES": 0,
        "LEAST_ROWS_TO_LIST": 300,
    },
}


@pytest.fixture
def threaded(monkeypatch):
    """Small inputs are cut into chunks and shared between threads, as large ones are. Gives the log of the chunks."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("gridclust.")]
    for home, thresholds in LOW_THRESHOLDS.items():
        for name, low in thresholds.items():
            usual = getattr(home, name)
            for module in modules:  # its home, and those that import it by name
                if vars(module).get(name) is usual:
                    monkeypatch.setattr(module, name, low)
    return ChunkLog(monkeypatch)


@pytest.fixture(autouse=True)
def grid_at_any_size(request, monkeypatch):
    """Few rows go to the tree. Tests of routes and geometries, and a fixed half of the rest, use the grid."""
    if request.path.parent.name in ("routes", "geometry") or zlib.crc32(request.node.name.encode()) % 2:
        monkeypatch.setattr(grid_tuning, "LEAST_ROWS", 0)


@pytest.fixture(scope="session")
def real():
    """The loaders of real data."""
    if "GRIDCLUST_DATA" not in os.environ:
        pytest.skip("GRIDCLUST_DATA is not set")
    return workloads


@pytest.fixture
def ax():
    from matplotlib import pyplot  # slow to import, and few tests need it

    figure, ax = pyplot.subplots()
    yield ax
    figure.canvas.draw()
    pyplot.close(figure)


@pytest.fixture
def tile_sizes(monkeypatch):
    """How many points each tile is sent."""
    from gridclust.distributed import _tiles  # it needs Dask, which the other tests do not

    sizes, refine = [], _tiles.refine_tile

    def refine_tile(*arguments):
        sizes.append(sum(len(parcel.points) for parcel in arguments[-1] if parcel))
        return refine(*arguments)

    monkeypatch.setattr(_tiles, "refine_tile", refine_tile)
    return sizes


@pytest.fixture(params=range(3))
def global_random_seed(request):
    """scikit-learn's tests ask for this."""
    return request.param
