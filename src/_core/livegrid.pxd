# The live grid: a hash of blocks of cells, each cell with its points side by side.
#
# Nothing is ever deleted from it. When empty cells and abandoned space outweigh the rest, it is built anew.

from bands cimport band_at, column_at, columns_in, wrapped
from base cimport count_bits, greater, lesser, prefetch, scramble
from cells cimport CROWDED
from column cimport NONE, Column, extend, fill, free_column, new_column, numbers_in
from libc.math cimport M_PI, atan2, fabs, floor, fma, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memmove
from livestate cimport Block, Cell, Entry, Live, Reach, spot_at
from metric cimport near, some_near


cdef enum:
    MOST_AROUND = 768  # more than any stencil of a live grid


cdef struct Around:
    Py_ssize_t size
    int32_t cells[MOST_AROUND]


cdef struct Address:
    int64_t index[3]
    int64_t exponents  # of coordinates too large for an index


cdef inline Cell* cell_at(const Live* live, Py_ssize_t cell) noexcept nogil:
    return <Cell*>live.cells.data + cell


cdef inline Entry* entries_of(const Live* live, const Cell* cell) noexcept nogil:
    return <Entry*>live.entries.data + cell.start


cdef inline Address address_of(const Live* live, const double* point) noexcept nogil:
    cdef Address address
    cdef Py_ssize_t k
    cdef double index
    cdef uint64_t bits
    address.exponents = address.index[2] = 0
    if live.n_bands:
        index = atan2(point[2], sqrt(point[0] * point[0] + point[1] * point[1])) / (2 * M_PI) + 0.25
        address.index[1] = band_at(index, live.n_bands)
        k = columns_in(address.index[1], live.n_bands)
        address.index[0] = wrapped(column_at(atan2(point[1], point[0]) / (2 * M_PI) + 0.5, k), k)
        return address
    for k in range(live.shape.ball.dim):
        index = floor(point[k] / live.side)
        if fabs(index) < 1e9:
            address.index[k] = <int64_t>index
        elif fabs(index) < 1e18:  # the quotient's rounding would break the stencil's margin
            address.index[k] = <int64_t>index + <int64_t>floor(fma(-index, live.side, point[k]) / live.side)
        else:  # such values are neighbours only if equal, so each gets a cell far from all others
            memcpy(&bits, point + k, 8)
            address.index[k] = (1LL << 61) + 16 * <int64_t>(bits & ((1ULL << 52) - 1))
            address.exponents |= <int64_t>(bits >> 52) << (12 * k)
    return address


cdef inline int split_address(const Live* live, Address address, int64_t* key) noexcept nogil:
    """Write the key of the cell's block, and return the cell's place in it."""
    cdef int k, place = 0
    for k in range(2, -1, -1):
        key[k] = address.index[k] >> live.block_bits[k]
        place = place << live.block_bits[k] | <int>(address.index[k] & ((1 << live.block_bits[k]) - 1))
    key[3] = address.exponents
    return place


cdef inline Py_ssize_t home_of(const Column* blocks, const int64_t* key) noexcept nogil:
    cdef uint64_t name = <uint64_t>key[0] + 0x1000193ULL * key[1] + 0x100000001B3A9DULL * key[2] + 0x9E37ULL * key[3]
    return (scramble(name) >> 32) & (blocks.size - 1)


cdef inline Block* probe(const Column* blocks, const int64_t* key) noexcept nogil:
    """The block with this key, or the empty one where it would go."""
    cdef Py_ssize_t place = home_of(blocks, key)
    cdef Block* block
    while True:
        block = <Block*>blocks.data + (place & (blocks.size - 1))
        if not block.occupied or (
            (block.key[0] == key[0]) & (block.key[1] == key[1]) & (block.key[2] == key[2]) & (block.key[3] == key[3])
        ):
            return block
        place += 1


cdef inline int32_t* listed(const Live* live, const Block* block, uint64_t bit) noexcept nogil:
    return numbers_in(&live.cell_lists) + block.start + count_bits(block.occupied & (bit - 1))


cdef inline int enlarge_blocks(Live* live) except -1 nogil:
    cdef Column larger = new_column(sizeof(Block))
    cdef Py_ssize_t i
    cdef Block* block
    fill(&larger, max(16, 4 * live.blocks.size), 0)
    for i in range(live.blocks.size):
        block = <Block*>live.blocks.data + i
        if block.occupied:
            probe(&larger, block.key)[0] = block[0]
    free_column(&live.blocks)
    live.blocks = larger
    return 0


cdef inline int32_t cell_for(Live* live, const double* point) except -1 nogil:
    """The cell of a point, made if need be."""
    cdef int64_t key[4]
    cdef uint64_t bit = 1ULL << split_address(live, address_of(live, point), key)
    if 2 * live.counters.n_blocks >= live.blocks.size:
        enlarge_blocks(live)
    cdef Block* block = probe(&live.blocks, key)
    if block.occupied & bit:
        return listed(live, block, bit)[0]
    cdef int32_t start, size = count_bits(block.occupied), cell = <int32_t>extend(&live.cells, 1)
    cell_at(live, cell)[0] = Cell(0, 0, 0, 0, NONE, NONE, NONE, NONE)
    if size == 0:
        memcpy(block.key, key, sizeof(key))
        live.counters.n_blocks += 1
    if size == block.capacity:
        start = <int32_t>extend(&live.cell_lists, max(1, 4 * size))
        memcpy(numbers_in(&live.cell_lists) + start, numbers_in(&live.cell_lists) + block.start, size * sizeof(int32_t))
        block.start, block.capacity = start, max(1, 4 * size)
    cdef int32_t* place = listed(live, block, bit)
    memmove(place + 1, place, count_bits(block.occupied & ~(bit - 1)) * sizeof(int32_t))
    place[0] = cell
    block.occupied |= bit
    return cell


cdef inline void add_cells(const Live* live, const Block* block, uint64_t wanted, Around* around) noexcept nogil:
    cdef const int32_t* cells = numbers_in(&live.cell_lists) + block.start
    cdef uint64_t left = block.occupied
    cdef Py_ssize_t size = around.size
    if 3 * count_bits(left & wanted) >= count_bits(left):  # most of them: stepping through all is faster
        while left & wanted:
            around.cells[size] = cells[0]
            size += (left & ~(left - 1) & wanted) != 0
            left, cells = left & (left - 1), cells + 1
    else:
        wanted &= left
        while wanted:
            around.cells[size] = cells[count_bits(left & (wanted ^ (wanted - 1)) >> 1)]
            size, wanted = size + 1, wanted & (wanted - 1)
    around.size = size


cdef inline void find_around(Live* live, const double* point, Around* around) noexcept nogil:
    """The cells within reach of a point's cell, its own among them. By counts: the cells that touch it."""
    cdef Address address = address_of(live, point)
    cdef int64_t key[4]
    cdef int64_t keys[27][4]
    cdef const Block* blocks[27]
    cdef Py_ssize_t i, k
    around.size = 0
    if live.blocks.size == 0:
        return
    if live.n_bands:
        find_touching(live, address, around)
        return
    cdef int place = split_address(live, address, key)
    cdef const Reach* reaches = live.reaches + live.reach_starts[place]
    cdef Py_ssize_t n_blocks = live.reach_starts[place + 1] - live.reach_starts[place]
    # One step for all blocks at a time, so that their cache misses overlap.
    for i in range(n_blocks):
        for k in range(4):
            keys[i][k] = key[k] + (reaches[i].step[k] if k < 3 else 0)
        prefetch(<Block*>live.blocks.data + home_of(&live.blocks, keys[i]))
    for i in range(n_blocks):
        blocks[i] = probe(&live.blocks, keys[i])
        prefetch(numbers_in(&live.cell_lists) + blocks[i].start)
    for i in range(n_blocks):
        add_cells(live, blocks[i], reaches[i].cells, around)
    for i in range(around.size):
        prefetch(cell_at(live, around.cells[i]))
    for i in range(min(around.size, 16)):
        prefetch(entries_of(live, cell_at(live, around.cells[i])))
    live.budget -= 100 + 20 * around.size


cdef inline void find_touching(const Live* live, Address address, Around* around) noexcept nogil:
    cdef int64_t band, column, first, last, n_columns, own = address.index[0], own_band = address.index[1]
    cdef int64_t n_own = columns_in(own_band, live.n_bands)
    cdef int64_t key[4]
    cdef uint64_t bit
    for band in range(max(own_band - 1, 0), min(own_band + 2, live.n_bands)):
        n_columns = columns_in(band, live.n_bands)
        first, last = (own * n_columns + n_own - 1) // n_own - 1, (own + 1) * n_columns // n_own
        if band == own_band and (band == 0 or band == live.n_bands - 1):  # all meet at the pole
            first, last = 0, n_columns
        for column in range(first, min(last + 1, first + n_columns)):
            address.index[0], address.index[1] = wrapped(column, n_columns), band
            bit = 1ULL << split_address(live, address, key)
            add_cells(live, probe(&live.blocks, key), bit, around)


cdef inline bint may_reach(const Live* live, const Cell* cell, const double* point) noexcept nogil:
    return cell.box == NONE or some_near(&live.shape, point, point, <double*>live.boxes.data + 6 * cell.box)


cdef inline bint is_near(const Live* live, const double* a, const double* b) noexcept nogil:
    return live.by_counts or near(&live.shape, a, b)


cdef inline bint has_core_near(Live* live, const Cell* cell, const double* point) noexcept nogil:
    cdef const Entry* entries = entries_of(live, cell)
    cdef Py_ssize_t i
    if cell.n_cores == 0 or not may_reach(live, cell, point):
        return False
    for i in range(cell.n_cores):
        if is_near(live, point, entries[i].point):
            live.budget -= i
            return True
    live.budget -= cell.n_cores
    return False


cdef inline void swap_entries(Live* live, const Cell* cell, int32_t i, int32_t j) noexcept nogil:
    cdef Entry* entries = entries_of(live, cell)
    if i != j:
        entries[i], entries[j] = entries[j], entries[i]
        spot_at(live, entries[i].slot).place, spot_at(live, entries[j].slot).place = i, j


cdef inline int add_entry(Live* live, Py_ssize_t slot, int32_t bound) except -1 nogil:
    """Put a spot last in the cell that it names."""
    cdef Cell* cell = cell_at(live, spot_at(live, slot).cell)
    cdef Py_ssize_t i, k, start
    if cell.size == cell.capacity:
        start = extend(&live.entries, 2 * cell.size + 1)
        memcpy(<Entry*>live.entries.data + start, entries_of(live, cell), cell.size * sizeof(Entry))
        cell.start, cell.capacity = <int32_t>start, 2 * cell.size + 1
    cdef Entry* entries = entries_of(live, cell)
    memcpy(entries[cell.size].point, spot_at(live, slot).point, 3 * sizeof(double))
    entries[cell.size].slot, entries[cell.size].bound = <int32_t>slot, bound
    spot_at(live, slot).place, start = cell.size, cell.size
    cell.size += 1
    if cell.box == NONE:
        if cell.size < CROWDED or live.by_counts:
            return 0
        cell.box, start = <int32_t>extend(&live.boxes, 1), 0
    cdef double* box = <double*>live.boxes.data + 6 * cell.box  # it never shrinks
    for i in range(start, cell.size):
        for k in range(3):
            box[k] = lesser(box[k], entries[i].point[k]) if i else entries[i].point[k]
            box[3 + k] = greater(box[3 + k], entries[i].point[k]) if i else entries[i].point[k]
    return 0
