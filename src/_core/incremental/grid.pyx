"""The live grid: cells that hold their points side by side, found through a hash of blocks of 64 cells.

Invariants: all points of a cell are neighbours, so its core points are in one group; and they come first in it. Nothing
is ever deleted. When empty cells and abandoned space outweigh the rest, the engine builds a new grid.
"""

cimport cython
from libc.math cimport M_PI, atan2, fabs, floor, fma, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove

from gridclust._core.common.base cimport count_bits, greater, lesser, prefetch
from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.geometry.bands cimport band_at, column_at, columns_in, wrapped
from gridclust._core.incremental.grouping cimport CORE_POINT, Grouping, Point


cdef enum:
    CROWDED = 16  # a cell of so many points keeps a box round them


cdef enum:
    MOST_BLOCKS = 27        # that a stencil covers
    SHORT_RUN = 8           # cells; lists have this much room after their ends
    MOST_LISTED = 1 << 15   # the stored lists should stay in the cache


cdef struct Address:  # of a cell, or of a block
    int64_t index[3]
    int64_t exponents  # of coordinates too large for an index


cdef struct Block:  # 8 x 8 cells, or 4 x 4 x 4
    Address address
    uint64_t occupied        # a bit for each cell that exists
    int32_t start, capacity  # in block_cells, where those cells are listed in the order of their bits


@cython.final
cdef class LiveGrid:
    def __cinit__(self, Grouping grouping):
        self.grouping, self.block_index = grouping, HashTable()
        self.blocks, self.block_cells, self.lists = Vector(sizeof(Block)), Vector(), Vector()
        self.cells, self.entries, self.boxes = Vector(sizeof(Cell)), Vector(sizeof(Entry)), Vector(6 * sizeof(double))
        self.may_have_noise = Vector(sizeof(uint8_t))

    cdef int fill(self, const int32_t[::1] slots, const int32_t[::1] bounds, int32_t margin) except -1:
        """Put points in an empty grid. If they come in the order of their places, neighbours end up close in memory.

        Bounds less than `margin` from `need` are exact. Without any, each point gets the weakest that its kind allows.
        """
        cdef Py_ssize_t i, n = slots.shape[0]
        cdef int32_t start = 0
        cdef Point* point
        cdef Cell* cell
        self.cells.reserve(n)
        for i in range(n):
            prefetch(self.grouping.point(slots[min(i + 16, n - 1)]))
            point = self.grouping.point(slots[i])
            point.cell = self.cell_for(point.position)
            self.cell(point.cell).capacity += 1
        for i in range(self.cells.size):
            cell = self.cell(i)
            cell.start, start = start, start + cell.capacity
        self.entries.extend(start)
        for i in range(n):
            prefetch(self.grouping.point(slots[min(i + 16, n - 1)]))
            point = self.grouping.point(slots[i])
            point.is_queued = point.is_counted = False
            cell = self.cell(point.cell)
            if bounds is None:
                self.add_entry(slots[i], <int32_t>self.rules.need - (point.kind != CORE_POINT))
            else:
                self.add_entry(slots[i], bounds[i])
                point.is_counted = -margin < bounds[i] - self.rules.need < margin
            self.may_have_noise.data[point.cell] |= point.group == NONE
            if point.kind == CORE_POINT:
                self.swap_entries(cell, point.place, cell.n_cores)
                cell.n_cores += 1
                cell.group = point.group
        return 0

    cdef void expect(self, const double* position, int stage) noexcept:
        """Start to fetch what a look-up of this position will read: in stages 0 to 2, bucket, block and list."""
        cdef Address address = address_of(self, position)
        to_block(&self.rules, &address)
        if stage == 0:
            self.block_index.expect(hash_of(&address))
            return
        cdef int64_t index = self.block_index.get(hash_of(&address))
        if index != NONE and stage == 1:
            prefetch(<Block*>self.blocks.data + index)
        elif index != NONE:
            prefetch(self.block_cells.ints() + (<Block*>self.blocks.data)[index].start)

    cdef void expect_around(self, const int32_t* cells, Py_ssize_t n) noexcept:
        """Start to fetch the cells in the stored lists of these cells, and then their points."""
        cdef Py_ssize_t i, k
        cdef const Around* around
        for i in range(n):
            around = self.stored_around(cells[i])
            for k in range(0 if around == NULL else around.size):
                prefetch(self.cell(around.cells[k]))
        for i in range(n):
            around = self.stored_around(cells[i])
            for k in range(0 if around == NULL else around.size):
                prefetch(self.entries_of(self.cell(around.cells[k])))

    cdef int32_t cell_for(self, const double* position) except -1:
        """The cell of a position, made if need be."""
        cdef Address address = address_of(self, position)
        cdef uint64_t bit = 1ULL << to_block(&self.rules, &address), key = hash_of(&address)
        cdef Block* block = find_block(self, &address, &key)
        if block == NULL:
            block = <Block*>self.blocks.extend(1)
            block[0] = Block(address, 0, 0, 0)
            self.block_index.put(key, self.blocks.size - 1)
        cdef int32_t start, size = count_bits(block.occupied), rank = count_bits(block.occupied & (bit - 1))
        if block.occupied & bit:
            return self.block_cells.ints()[block.start + rank]
        (<Cell*>self.cells.extend(1))[0] = Cell(0, 0, 0, 0, NONE, NONE, 0, NONE)
        (<uint8_t*>self.may_have_noise.extend(1))[0] = False
        self.lists.size = 0  # the new cell is missing from them
        if size == block.capacity:
            start = <int32_t>self.block_cells.size
            self.block_cells.extend(max(1, 4 * size))
            self.block_cells.reserve(self.block_cells.size + SHORT_RUN)
            memcpy(self.block_cells.ints() + start, self.block_cells.ints() + block.start, size * sizeof(int32_t))
            block.start, block.capacity = start, max(1, 4 * size)
        cdef int32_t* listed = self.block_cells.ints() + block.start + rank
        memmove(listed + 1, listed, (size - rank) * sizeof(int32_t))
        listed[0] = <int32_t>self.cells.size - 1
        block.occupied |= bit
        return listed[0]

    cdef int add_entry(self, Py_ssize_t slot, int32_t bound) except -1:
        """Put a point last in the cell that it names."""
        cdef Point* point = self.grouping.point(slot)
        cdef Cell* cell = self.cell(point.cell)
        cdef Py_ssize_t i, k, start
        if cell.size == cell.capacity:
            start = self.entries.size
            self.entries.extend(2 * cell.size + 1)
            memcpy(<Entry*>self.entries.data + start, self.entries_of(cell), cell.size * sizeof(Entry))
            cell.start, cell.capacity = <int32_t>start, 2 * cell.size + 1
        cdef Entry* entries = self.entries_of(cell)
        memcpy(entries[cell.size].position, point.position, sizeof(point.position))
        entries[cell.size].slot, entries[cell.size].bound = <int32_t>slot, bound
        point.place = start = cell.size
        cell.size += 1
        if cell.box == NONE:
            if cell.size < CROWDED or self.rules.by_counts:
                return 0
            self.boxes.extend(1)
            cell.box, start = <int32_t>self.boxes.size - 1, 0
        cdef double* box = <double*>self.boxes.data + 6 * cell.box  # it never shrinks
        for i in range(start, cell.size):
            for k in range(3):
                box[k] = lesser(box[k], entries[i].position[k]) if i else entries[i].position[k]
                box[3 + k] = greater(box[3 + k], entries[i].position[k]) if i else entries[i].position[k]
        return 0

    cdef const Around* list_around(self, int32_t cell, const double* position) except NULL:
        """Look up what `around` gives, in an order that depends on the position alone. The cell may be NONE.

        The list is stored, since a move asks for it several times.
        """
        cdef Py_ssize_t i, size
        if self.lists.size > MOST_LISTED:
            self.lists.size = 0
        cdef Py_ssize_t start = self.lists.size
        cdef Around* around = <Around*>self.lists.extend(2 + MOST_AROUND + SHORT_RUN)
        cdef int32_t* found = around.cells
        if self.rules.n_bands:
            size = list_touching(self, address_of(self, position), found)
        else:
            size = list_by_stencil(self, address_of(self, position), found)
        if self.cells.size > FITS_CACHE:
            for i in range(size):
                prefetch(self.cell(found[i]))
            for i in range(min(size, 16)):  # the rest may never be read
                prefetch(self.entries_of(self.cell(found[i])))
        self.budget -= 100 + 20 * size
        around.owner, around.size, self.lists.size = ~cell, <int32_t>size, start
        if cell != NONE:
            self.cell(cell).around, self.lists.size = <int32_t>start, start + 2 + size
        return around


cdef inline int64_t columns_of(LiveGrid grid, int64_t band) noexcept:
    """The number of columns in a band of latitude. It takes a sine, so the last few are kept."""
    cdef Band* known = grid.bands + band % N_BANDS_KEPT
    if known.n_columns == 0 or known.band != band:
        known[0] = Band(band, columns_in(band, grid.rules.n_bands))
    return known.n_columns


cdef inline Address address_of(LiveGrid grid, const double* position) noexcept:
    cdef const Rules* rules = &grid.rules
    cdef Address address
    cdef Py_ssize_t k
    cdef double index, latitude, longitude
    cdef int64_t n_columns
    cdef uint64_t bits
    address.exponents = address.index[2] = 0
    if rules.n_bands:
        latitude = atan2(position[2], sqrt(position[0] * position[0] + position[1] * position[1]))
        longitude = atan2(position[1], position[0])
        address.index[1] = band_at(latitude / (2 * M_PI) + 0.25, rules.n_bands)
        n_columns = columns_of(grid, address.index[1])
        address.index[0] = wrapped(column_at(longitude / (2 * M_PI) + 0.5, n_columns), n_columns)
        return address
    for k in range(rules.shape.ball.dim):
        index = floor(position[k] / rules.side)
        if fabs(index) < 1e9:
            address.index[k] = <int64_t>index
        elif fabs(index) < 1e18:  # the quotient's rounding would break the stencil's margin
            address.index[k] = <int64_t>index + <int64_t>floor(fma(-index, rules.side, position[k]) / rules.side)
        else:  # such values are neighbours only if equal, so each gets a cell far from all others
            memcpy(&bits, position + k, 8)
            address.index[k] = (1LL << 61) + 16 * <int64_t>(bits & ((1ULL << 52) - 1))
            address.exponents |= <int64_t>(bits >> 52) << (12 * k)
    return address


cdef inline int to_block(const Rules* rules, Address* address) noexcept:
    """Turn a cell's address into its block's, and return the cell's place in the block."""
    cdef int k, place = 0
    for k in range(2, -1, -1):
        place = place << rules.block_bits[k] | <int>(address.index[k] & ((1 << rules.block_bits[k]) - 1))
        address.index[k] >>= rules.block_bits[k]
    return place


cdef inline uint64_t hash_of(const Address* address) noexcept:
    cdef uint64_t key = <uint64_t>address.index[0] + 0x9E3779B1ULL * address.index[1]
    return key + 0xC2B2AE3D27D4EB4FULL * address.index[2] + 0x165667B19E3779F9ULL * address.exponents


cdef inline Block* find_block(LiveGrid grid, const Address* address, uint64_t* key) noexcept:
    """The block at an address, or NULL. `key` goes from the address's hash to where the block is, or would be."""
    cdef int64_t index = grid.block_index.get(key[0])
    cdef Block* block
    while index != NONE:
        block = <Block*>grid.blocks.data + index
        if (
            (block.address.index[0] == address.index[0]) & (block.address.index[1] == address.index[1])
            & (block.address.index[2] == address.index[2]) & (block.address.exponents == address.exponents)
        ):
            return block
        key[0] += 1
        index = grid.block_index.get(key[0])
    return NULL


cdef inline Py_ssize_t list_cells(LiveGrid grid, const Block* block, uint64_t wanted, int32_t* found) noexcept:
    """Write those of a block's cells whose bits are wanted, and return how many."""
    if block == NULL:
        return 0
    cdef const int32_t* cells = grid.block_cells.ints() + block.start
    cdef Py_ssize_t first, n, size = 0
    cdef uint64_t lowest, run
    # A run of wanted bits is a run in the list. Most are short, and a copy of fixed length is faster.
    while wanted & block.occupied:
        lowest = wanted & block.occupied & (~(wanted & block.occupied) + 1)
        run = wanted & ~(wanted + lowest)
        first, n = count_bits(block.occupied & (lowest - 1)), count_bits(block.occupied & run)
        memcpy(found + size, cells + first, SHORT_RUN * sizeof(int32_t))
        if n > SHORT_RUN:
            memcpy(found + size, cells + first, n * sizeof(int32_t))
        size, wanted = size + n, wanted ^ run
    return size


cdef Py_ssize_t list_by_stencil(LiveGrid grid, Address address, int32_t* found) noexcept:
    cdef Address addresses[MOST_BLOCKS]
    cdef uint64_t keys[MOST_BLOCKS]
    cdef const Block* blocks[MOST_BLOCKS]
    cdef int64_t index
    cdef int place = to_block(&grid.rules, &address)
    cdef const BlockStep* steps = grid.rules.stencil + grid.rules.stencil_starts[place]
    cdef Py_ssize_t i, k, size = 0, n_blocks = grid.rules.stencil_starts[place + 1] - grid.rules.stencil_starts[place]
    cdef Address beside = address
    cdef uint64_t key
    if grid.cells.size <= FITS_CACHE:
        for i in range(n_blocks):
            for k in range(3):
                beside.index[k] = address.index[k] + steps[i].step[k]
            key = hash_of(&beside)
            size += list_cells(grid, find_block(grid, &beside, &key), steps[i].cells, found + size)
        return size
    # In a large grid, each loop takes one step for all blocks, so that their cache misses overlap.
    for i in range(n_blocks):
        addresses[i] = address
        for k in range(3):
            addresses[i].index[k] += steps[i].step[k]
        keys[i] = hash_of(addresses + i)
        grid.block_index.expect(keys[i])
    for i in range(n_blocks):
        index = grid.block_index.get(keys[i])
        if index != NONE:
            prefetch(<Block*>grid.blocks.data + index)
    for i in range(n_blocks):
        blocks[i] = find_block(grid, addresses + i, keys + i)
        if blocks[i] != NULL:
            prefetch(grid.block_cells.ints() + blocks[i].start)
    for i in range(n_blocks):
        size += list_cells(grid, blocks[i], steps[i].cells, found + size)
    return size


cdef Py_ssize_t list_touching(LiveGrid grid, Address own, int32_t* found) noexcept:
    """On the sphere, where each band of latitude has its own number of columns."""
    cdef int64_t n_bands = grid.rules.n_bands, n_own = columns_of(grid, own.index[1])
    cdef int64_t band, column, first, last, n_columns
    cdef Address address = own
    cdef Py_ssize_t size = 0
    cdef uint64_t bit, key
    for band in range(max(own.index[1] - 1, 0), min(own.index[1] + 2, n_bands)):
        n_columns = columns_of(grid, band)
        first, last = (own.index[0] * n_columns + n_own - 1) // n_own - 1, (own.index[0] + 1) * n_columns // n_own
        if band == own.index[1] and (band == 0 or band == n_bands - 1):  # all meet at the pole
            first, last = 0, n_columns
        for column in range(first, min(last + 1, first + n_columns)):
            address.index[0], address.index[1] = wrapped(column, n_columns), band
            bit = 1ULL << to_block(&grid.rules, &address)
            key = hash_of(&address)
            size += list_cells(grid, find_block(grid, &address, &key), bit, found + size)
    return size
