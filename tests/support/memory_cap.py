"""Running code in a process with little address space left."""

import os
import subprocess
import sys
import textwrap

import pytest

under_a_cap = pytest.mark.skipif(
    sys.platform != "linux" or "GRIDCLUST_SANITIZE" in os.environ or "GRIDCLUST_EMULATED" in os.environ,
    reason="needs a limit on the address space",
)


def run_capped(body, spare_mb):
    script = f"""
import resource, numpy as np, gridclust, gridclust.distributed
X = np.random.default_rng(0).random((1_000_000, 2))
gridclust.DBSCAN(0.001).fit(X[:100])
def cap(spare):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
cap({spare_mb})
{textwrap.dedent(body)}"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()
