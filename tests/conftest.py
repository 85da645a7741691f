import os
import signal

import matplotlib
import pytest

from asv_benchmarks.benchmarks import workloads

matplotlib.use("agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with Ctrl-C ignored


@pytest.fixture(scope="session")
def real():
    """The loaders of real data."""
    if "GRIDCLUST_DATA" not in os.environ:
        pytest.skip("GRIDCLUST_DATA is not set")
    return workloads


@pytest.fixture(params=range(3))
def global_random_seed(request):
    """scikit-learn's tests ask for this."""
    return request.param
