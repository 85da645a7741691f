cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.geometry.metric cimport EUCLIDEAN, AnyNorm3D, near, near_in, some_near
from gridclust._core.incremental.grouping cimport Grouping


cdef struct BlockStep:  # a row of gridclust._incremental.stencil.BlockStencil
    int64_t step[3]
    uint64_t cells


cdef struct Rules:
    AnyNorm3D shape
    int64_t need      # the neighbours of a core point; with by_counts, the points in a dense cell
    bint by_counts    # DG2CEP: the points of dense cells are core, and those of touching cells are neighbours
    bint append_only  # partial_fit: no point moves or leaves, and borders are not kept
    int64_t n_bands   # of latitude, for by_counts on the sphere; else 0
    double side
    int block_bits[3]
    const BlockStep* stencil
    const int32_t* stencil_starts  # by a cell's place in its block


cdef struct Entry:
    double position[3]
    int32_t slot
    int32_t bound  # on its number of neighbours: a lower one if it is core, else an upper one


cdef struct Cell:
    int32_t start, size, capacity  # among the entries
    int32_t n_cores                # these come first
    int32_t group                  # of its core points
    int32_t box                    # of a crowded cell, or NONE
    int32_t around                 # where its list of the cells within reach was last stored
    int32_t mark                   # in splits.pyx: first its loose end, then its visit; else NONE


cdef enum:
    MOST_AROUND = 768  # more than the cells of any stencil
    FITS_CACHE = 1 << 15  # cells
    N_BANDS_KEPT = 256


cdef struct Band:
    int64_t band, n_columns


cdef struct Around:  # a list of cells, valid until the next one is asked for
    int32_t owner  # ~cell, if it is stored for that cell
    int32_t size
    int32_t cells[MOST_AROUND]  # only `size` of them are stored


cdef inline bint are_near(const AnyNorm3D* shape, const double* a, const double* b) noexcept:
    return near_in(shape, EUCLIDEAN, a, b) if shape.ball.norm == EUCLIDEAN else near(shape, a, b)


@cython.final
cdef class LiveGrid:
    cdef Rules rules
    cdef Grouping grouping
    cdef HashTable block_index
    cdef Vector blocks, block_cells, cells, entries, boxes
    cdef Vector lists    # of the cells within reach of some cells
    cdef Vector may_have_noise  # a byte for each cell; if not, its non-core points all have a group or are queued
    cdef Band bands[N_BANDS_KEPT]
    cdef int64_t budget  # the steps left in this move, after which a refit is the cheaper way

    cdef int fill(self, const int32_t[::1] slots, const int32_t[::1] bounds, int32_t margin) except -1
    cdef void expect(self, const double* position, int stage) noexcept
    cdef void expect_around(self, const int32_t* cells, Py_ssize_t n) noexcept
    cdef int32_t cell_for(self, const double* position) except -1
    cdef int add_entry(self, Py_ssize_t slot, int32_t bound) except -1
    cdef const Around* list_around(self, int32_t cell, const double* position) except NULL

    cdef inline Cell* cell(self, Py_ssize_t cell) noexcept:
        return <Cell*>self.cells.data + cell

    cdef inline Entry* entries_of(self, const Cell* cell) noexcept:
        return <Entry*>self.entries.data + cell.start

    cdef inline const Around* stored_around(self, int32_t cell) noexcept:
        """A cell's stored list, or NULL."""
        cdef Py_ssize_t start = self.cell(cell).around
        if start < self.lists.size and self.lists.ints()[start] == ~cell:
            return <Around*>(self.lists.ints() + start)
        return NULL

    cdef inline const Around* around(self, int32_t cell, const double* position) except NULL:
        """The cells within reach of the cell that holds `position`, itself among them; by counts, those touching it."""
        cdef const Around* stored = self.stored_around(cell)
        if stored != NULL:
            self.budget -= 10 * stored.size
            return stored
        return self.list_around(cell, position)

    cdef inline bint are_near(self, const double* a, const double* b) noexcept:
        return are_near(&self.rules.shape, a, b)

    cdef inline bint may_reach(self, const Cell* cell, const double* position) noexcept:
        if cell.box == NONE:
            return True
        return some_near(&self.rules.shape, position, position, <double*>self.boxes.data + 6 * cell.box)

    cdef inline bint has_core_near(self, const Cell* cell, const double* position) noexcept:
        cdef const Entry* entries = self.entries_of(cell)
        cdef Py_ssize_t i
        if cell.n_cores == 0 or not self.may_reach(cell, position):
            return False
        for i in range(cell.n_cores):
            if self.rules.by_counts or self.are_near(position, entries[i].position):
                self.budget -= i
                return True
        self.budget -= cell.n_cores
        return False

    cdef inline void swap_entries(self, const Cell* cell, int32_t i, int32_t j) noexcept:
        cdef Entry* entries = self.entries_of(cell)
        if i != j:
            entries[i], entries[j] = entries[j], entries[i]
            self.grouping.point(entries[i].slot).place = i
            self.grouping.point(entries[j].slot).place = j
