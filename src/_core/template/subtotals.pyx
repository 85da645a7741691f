"""Adding up crowded points by cell, in one pass and with no sort.

Cells are grouped in square tiles. A hash table finds a point's tile, and the tile has a slot for each of its cells.
Tiles are far fewer than cells, so the hash table stays in the cache, and a track seldom leaves its tile.

A slot is one word, so one addition counts a point and adds both of its offsets:

    | count: 12 bits | y_sum: 26 bits | x_sum: 26 bits |

Invariant: a slot holds fewer than FULL points, so no sum carries into the next. A slot that fills is copied to a list
and emptied. The subtotals are that list and the slots in use, and each point is in exactly one. A cell may have
several, from this thread and from others. The sort that follows adds them up.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.hashtable cimport Bucket, HashTable
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.template.cells cimport FINE, FINE_BITS, Item, Place, Record, key_at
from gridclust._core.template.placing cimport BLOCK, Placer, count_blocks


cdef enum:
    TILE_BITS = 3
    TILE_SIDE = 1 << 3
    TILE_CELLS = 1 << 6
    SUM_BITS = 26
    FULL = 1 << 10  # 2**SUM_BITS / FINE
    SPARE_BUCKETS = 2  # times the usual room in the hash table: a search that goes on costs a mispredicted branch

SLOTS_A_TILE = TILE_CELLS


cdef struct FullSlot:
    int64_t slot
    uint64_t word


cdef inline int64_t tile_of(Place place) noexcept nogil:
    return key_at(place.x >> (FINE_BITS + TILE_BITS), place.y >> (FINE_BITS + TILE_BITS))


cdef inline int64_t slot_in_tile(Place place) noexcept nogil:
    return ((place.y >> FINE_BITS) & (TILE_SIDE - 1)) * TILE_SIDE + ((place.x >> FINE_BITS) & (TILE_SIDE - 1))


cdef inline uint64_t pack(Place place) noexcept nogil:
    return 1ULL << (2 * SUM_BITS) | (place.y & (FINE - 1)) << SUM_BITS | (place.x & (FINE - 1))


cdef inline Record unpack(uint64_t word) noexcept nogil:
    cdef uint64_t mask = (1 << SUM_BITS) - 1
    return Record(word >> (2 * SUM_BITS), word & mask, (word >> SUM_BITS) & mask)


def count_tiles(Placer placer not None, const double[:, :] points):
    """The number of tiles that hold any of the points."""
    cdef HashTable tiles = HashTable(points.shape[0])
    cdef double copied[BLOCK][2]
    cdef Place places[BLOCK]
    cdef Py_ssize_t block, first, i, n
    for block in range(count_blocks(points.shape[0])):
        first = block * BLOCK
        n = min(<Py_ssize_t>BLOCK, points.shape[0] - first)
        for i in range(n):
            copied[i][0], copied[i][1] = points[first + i, 0], points[first + i, 1]
        placer.place(&copied[0][0], n, places)
        for i in range(n):
            tiles.put(tile_of(places[i]), 0)
    return tiles.size


@cython.final
cdef class Tiles:
    """The tiles of one thread."""

    cdef Placer placer
    cdef HashTable first_slots  # by tile
    cdef Vector tiles           # in the order of their slots
    cdef Vector slots, full_slots
    cdef Py_ssize_t n_in_use    # the slots that are not zero
    cdef Py_ssize_t most_tiles

    def __cinit__(self, Placer placer not None, Py_ssize_t expected_tiles, Py_ssize_t most_tiles):
        self.placer, self.most_tiles = placer, most_tiles
        self.first_slots, self.tiles = HashTable(), Vector(sizeof(int64_t))
        self.slots, self.full_slots = Vector(sizeof(uint64_t)), Vector(sizeof(FullSlot))
        self.slots.reserve((expected_tiles + BLOCK) * TILE_CELLS)  # it is the largest to copy as it grows

    @property
    def n_subtotals(self):
        return self.n_in_use + self.full_slots.size

    @property
    def n_slots(self):
        return self.slots.size

    def add(
        self,
        const double[:, ::1] points,  # IN
        uint32_t[::1] slot_of_point,  # OUT
        Py_ssize_t start, Py_ssize_t stop,
    ):
        """Returns False, and leaves off, once there are more than `most_tiles` tiles."""
        cdef Place places[BLOCK]
        cdef Py_ssize_t block, first, n
        with nogil:
            for block in range(count_blocks(stop - start)):
                first = start + block * BLOCK
                n = min(<Py_ssize_t>BLOCK, stop - first)
                if not self.has_room():
                    with gil:
                        self.make_room()
                self.placer.place(&points[first, 0], n, places)
                self.find_slots(places, n, &slot_of_point[first], &points[min(first + n, stop - n), 0])
                self.add_to_slots(places, n, &slot_of_point[first])
                if self.tiles.size > self.most_tiles:
                    break
        return self.tiles.size <= self.most_tiles

    cdef inline bint has_room(self) noexcept nogil:
        """Whether one more block fits, even if each of its points starts a tile or fills a slot."""
        return (
            2 * (SPARE_BUCKETS * self.tiles.size + BLOCK) <= self.first_slots.storage.size
            and self.tiles.size + BLOCK < self.tiles.capacity
            and self.slots.size + BLOCK * TILE_CELLS < self.slots.capacity
            and self.full_slots.size + BLOCK < self.full_slots.capacity
        )

    cdef int make_room(self) except -1:
        self.first_slots.reserve(SPARE_BUCKETS * self.tiles.size + BLOCK)
        self.tiles.reserve(self.tiles.size + BLOCK)
        self.slots.reserve(self.slots.size + BLOCK * TILE_CELLS)
        self.full_slots.reserve(self.full_slots.size + BLOCK)
        return 0

    cdef inline void find_slots(
        self, const Place* places, Py_ssize_t n, uint32_t* slots, const double* next_points
    ) noexcept nogil:
        """Write the slot of each place. Each loop starts to fetch what a later one reads, n `next_points` included."""
        cdef int64_t runs[BLOCK]  # for each run of places in one tile: the tile, and then its first slot
        cdef int64_t tile, last_tile = NONE
        cdef Bucket* bucket
        cdef Py_ssize_t i, run = -1
        for i in range(n):
            tile = tile_of(places[i])
            run += tile != last_tile
            runs[run] = last_tile = tile
            slots[i] = <uint32_t>run
            prefetch(next_points + 2 * i)
        for i in range(run + 1):
            self.first_slots.expect(runs[i])
        for i in range(run + 1):
            bucket = self.first_slots.find(runs[i])
            if bucket.value == NONE:
                self.add_tile(bucket, runs[i])
            runs[i] = bucket.value
        cdef const uint64_t* words = <uint64_t*>self.slots.data
        for i in range(n):
            slots[i] = <uint32_t>(runs[slots[i]] + slot_in_tile(places[i]))
            prefetch(words + slots[i])

    cdef void add_tile(self, Bucket* bucket, int64_t tile) noexcept nogil:
        bucket.key, bucket.value = tile, self.slots.size
        self.first_slots.size += 1
        (<int64_t*>self.tiles.data)[self.tiles.size] = tile
        self.tiles.size += 1
        memset(<uint64_t*>self.slots.data + self.slots.size, 0, TILE_CELLS * sizeof(uint64_t))
        self.slots.size += TILE_CELLS

    cdef inline void add_to_slots(self, const Place* places, Py_ssize_t n, const uint32_t* slots) noexcept nogil:
        cdef uint64_t* words = <uint64_t*>self.slots.data
        cdef uint64_t word
        cdef Py_ssize_t i, n_in_use = self.n_in_use
        for i in range(n):
            word = words[slots[i]]
            n_in_use += word == 0
            word += pack(places[i])
            if word >= <uint64_t>FULL << (2 * SUM_BITS):
                (<FullSlot*>self.full_slots.data)[self.full_slots.size] = FullSlot(slots[i], word)
                self.full_slots.size += 1
                word = 0
                n_in_use -= 1
            words[slots[i]] = word
        self.n_in_use = n_in_use

    def write(
        self,
        int64_t[:, ::1] items,  # OUT
        int64_t[:, ::1] records,  # OUT
        uint32_t[::1] slots,  # OUT
        Py_ssize_t first, Py_ssize_t first_slot,
    ):
        """Write each subtotal's Item, Record and slot, from index `first` on. Slots are numbered from `first_slot`."""
        cdef const uint64_t* words = <uint64_t*>self.slots.data
        cdef const FullSlot* full = <FullSlot*>self.full_slots.data
        cdef Py_ssize_t slot = 0, index = first, first_full = first + self.n_in_use
        cdef int64_t key
        cdef uint64_t word
        with nogil:
            while index < first_full:  # an empty slot is overwritten by the next
                slots[index] = <uint32_t>slot
                index += words[slot] != 0
                slot += 1
            for index in range(first, first_full + self.full_slots.size):
                if index < first_full:
                    slot, word = slots[index], words[slots[index]]
                else:
                    slot, word = full[index - first_full].slot, full[index - first_full].word
                # Both indices of a tile, and so its key, are those of its first cell over TILE_SIDE.
                key = (<int64_t*>self.tiles.data)[slot // TILE_CELLS] * TILE_SIDE
                key += key_at(slot % TILE_SIDE, slot % TILE_CELLS // TILE_SIDE)
                (<Item*>&items[index, 0])[0] = Item(key, <uint32_t>index, 0, 0)
                (<Record*>&records[index, 0])[0] = unpack(word)
                slots[index] = <uint32_t>(first_slot + slot)
