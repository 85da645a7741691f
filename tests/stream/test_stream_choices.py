"""Where a stream has a choice: which waiting id a new cluster revives, and which cluster a border point is in."""

import pytest

from gridclust import ClusterStream


@pytest.mark.parametrize(("distance", "label"), [(2, 0), (2.000001, 1)])
def test_the_reach_of_twice_eps_includes_its_end(distance, label):
    stream = ClusterStream(1, 2, window=100, grace=10)
    stream.update([[0, 0]] * 2, ids=[0, 1], time=0)
    stream.remove([0, 1])
    stream.update([[distance, 0]] * 2, ids=[0, 1], time=1)
    assert stream.labels([0, 1]).tolist() == [label] * 2


@pytest.mark.parametrize(("members", "label"), [([0, 3, 9], 0), ([3, 0, 9], 0), ([0, 3, 4], 1)])
def test_the_id_that_shares_most_members_returns_and_of_equals_the_lowest(members, label):
    stream = ClusterStream(1, 3, window=100, grace=10)
    stream.update([[-1, 0]] * 3 + [[1, 0]] * 3, ids=range(6), time=0)
    assert stream.labels([0, 3]).tolist() == [0, 1]
    stream.remove(range(6))
    stream.update([[0, 0]] * 3, ids=members, time=1)
    assert stream.labels(members).tolist() == [label] * 3


@pytest.mark.parametrize("side", [-1, 1])
def test_a_border_point_between_two_clusters_stays_where_it_was(side):
    def cluster(side):
        return [[0.9 * side, 0]] + [[1.5 * side, 0]] * 3

    stream, noise = ClusterStream(1, 4), [[3 * k, 50] for k in range(2000)]  # so that each call below is a small step
    stream.update([[0, 0], *cluster(side), *noise], ids=[0, 1, 2, 3, 4, *range(100, 2100)])
    stream.update(cluster(-side), ids=[5, 6, 7, 8])
    for step in range(1, 4):
        stream.update([0, step / 100], ids=0)
        assert stream.labels([0, 1, 5]).tolist() == [0, 0, 1]
