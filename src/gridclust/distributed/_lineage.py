"""What the shape of the input's task graph tells: whether rows were shuffled, and which results all partitions share.

A *layer* is the tasks of one step, one for each partition. A wrong guess here costs time or memory, never a label,
since every read is checked against the first.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping
from graphlib import TopologicalSorter

from dask.typing import Key
from dask.utils import key_split

MOST_COLUMNS = 3  # so up to this many tasks of a layer may be the columns of the same rows


def _layer_of(key: Key) -> Hashable:
    return key[0] if isinstance(key, tuple) else key


class Lineage:
    def __init__(self, inputs: Mapping[Key, Collection[Key]]) -> None:
        """`inputs` has, for every task, those that it needs."""
        self.inputs = {key: frozenset(needed) for key, needed in inputs.items()}
        self.layers = {key: _layer_of(key) for key in inputs}
        self.sizes = Counter(self.layers.values())
        self.users: dict[Key, list[Key]] = defaultdict(list)
        for key, needed in self.inputs.items():
            for other in needed:
                self.users[other].append(key)

    def is_shuffled(self, n_partitions: int) -> bool:
        """Whether each partition takes rows from many. That is costly to repeat, and the order may change each time.

        The sign is several tasks of a layer with just the same inputs. Among those is either a barrier, behind which
        the rows went through files or the network, or many partitions.
        """
        alike = Counter((self.layers[key], self._skip_slices(needed)) for key, needed in self.inputs.items())
        for (_, needed), n_tasks in alike.items():
            if n_tasks >= min(2, n_partitions) and any(map(self._waits_for_whole_layer, needed)):
                return True
            if n_tasks >= 2 and any(n > MOST_COLUMNS for n in Counter(map(self.layers.get, needed)).values()):
                return True
        return False

    def list_aggregates(self) -> list[list[Key]]:
        """The results, such as a mean, that are combined with every partition. Each list needs only earlier ones.

        Dask would hold every partition from when it adds to the mean until the mean is known. So these are computed
        first, and the partitions are read again.
        """
        rounds: dict[int, list[Key]] = defaultdict(list)
        depths: dict[Key, int] = {}
        combined: set[Key] = set()  # the tasks that take several partitions, and all that follow from them
        for key in TopologicalSorter(self.inputs).static_order():
            depths[key] = max((depths[other] for other in self.inputs[key]), default=0)
            if self.inputs[key] & combined or len(set(map(key_split, self.inputs[key]))) < len(self.inputs[key]):
                combined.add(key)
            if key in combined and self._is_broadcast(key):
                rounds[depths[key]].append(key)
                depths[key] += 1
        return [rounds[depth] for depth in sorted(rounds)]

    def _skip_slices(self, needed: frozenset[Key]) -> frozenset[Key]:
        """Put the whole in the place of each task that only takes a part of it for one user."""
        if len(needed) <= MOST_COLUMNS:
            return needed
        wholes: set[Key] = set()
        for key in needed:
            is_slice = len(self.inputs[key]) == 1 and len(self.users[key]) == 1
            wholes.update(self.inputs[key] if is_slice else [key])
        return frozenset(wholes)

    def _waits_for_whole_layer(self, key: Key) -> bool:
        counts = Counter(self.layers[other] for other in self.inputs[key])
        return any(1 < n == self.sizes[layer] for layer, n in counts.items())

    def _is_broadcast(self, key: Key) -> bool:
        size = self.sizes[self.layers[key]]
        if size > MOST_COLUMNS:
            return False
        # Users that only cut it into pieces have the same inputs, and count as one.
        uses = {(key_split(user), self.inputs[user]) for user in self.users[key]}
        return any(n > size for n in Counter(step for step, _ in uses).values())
