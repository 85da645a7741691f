"""A pytest plugin that selects the kernel tests: those that are worth running again on another build of the kernels."""

import hashlib
from collections import defaultdict

# These spend their time in Python or in other packages, and reach no kernel that the rest do not.
NOT_OF_KERNELS = (
    "tests/distributed/test_distributed_graphs.py",
    "tests/inputs/test_table_matrix.py",
    "tests/base/test_thread_limits.py",
    "tests/base/test_threads.py",
    "tests/support/",
    "tests/mutations/",
    "tests/test_docs.py",
    "tests/test_docstrings.py",
    "tests/test_examples.py",
    "::TestOnCluster::",
    "::test_geopandas_is_not_imported",
)


def pytest_addoption(parser):
    parser.addoption("--kernels", action="store_true", help="run only the kernel tests, and none on real data")
    parser.addoption("--one-in", type=int, default=1, metavar="N", help="run one in N of each test's cases, or one")


def is_of_kernels(item):
    return "real" not in item.fixturenames and not any(part in item.nodeid for part in NOT_OF_KERNELS)


def pytest_collection_modifyitems(config, items):
    cases = defaultdict(list)
    for item in items:
        if is_of_kernels(item) or not config.getoption("kernels"):
            cases[item.nodeid.partition("[")[0]].append(item)
    kept = set()
    for group in cases.values():
        # In their own order, every other case could have the same value of some parameter.
        group.sort(key=lambda item: hashlib.sha256(item.nodeid.encode()).digest())
        kept.update(group[:: config.getoption("one_in")])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
