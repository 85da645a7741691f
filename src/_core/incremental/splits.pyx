"""Whether a group still hangs together after it has lost core points.

Two cells are linked if they have core points that are neighbours. Links are not stored. The two cells of a link that
may be lost are *loose ends*, and ends that share such links are a *patch*:

    A --- B -x- C -x- D --- E        C has lost its core points, so B, C and D are a patch

Invariant: if the ends of every patch are still connected, so is the group. Breadth-first searches start from a patch's
ends and take a step each in turn. Searches that meet become one, and one that runs out of cells has found a piece that
came off. They stop when one is left, so the cost is that of the smaller pieces.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t

from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.borders cimport Borders
from gridclust._core.incremental.cores cimport Loss
from gridclust._core.incremental.grid cimport MOST_AROUND, Around, Cell, Entry, LiveGrid
from gridclust._core.stages.unionfind cimport find, join


cdef enum:
    FEW_ENDS = 96  # that are worth trying pair by pair


@cython.final
cdef class Splits:
    def __cinit__(self, Borders borders):
        self.grid, self.grouping, self.borders = borders.grid, borders.grouping, borders
        self.loose_ends, self.patch_parents = Vector(sizeof(LooseEnd)), Vector()
        self.visits, self.searches = Vector(sizeof(Visit)), Vector(sizeof(Search))
        self.search_parents, self.running = Vector(), Vector()

    cdef int split_where_cut(self, Vector losses) except -1:
        cdef int32_t end, root
        cdef Cell* cell
        self.find_lost_links(losses)
        for end in range(self.loose_ends.size):
            cell, root = self.grid.cell(self.end(end).cell), find(<uint32_t*>self.patch_parents.data, end)
            cell.mark = NONE
            if cell.n_cores == 0:
                cell.group = NONE
            if root != end:
                self.end(end).next, self.end(root).next = self.end(root).next, end
        for end in range(self.loose_ends.size):
            if self.patch_parents.ints()[end] == end and self.end(end).next != NONE and self.grid.budget >= 0:
                self.search_patch(end)
        self.loose_ends.clear()
        self.patch_parents.clear()
        losses.clear()
        return 0

    cdef int find_lost_links(self, Vector losses) except -1:
        """Gather the loose ends into patches, and queue the borders that hung on a lost point."""
        cdef LiveGrid grid = self.grid
        cdef const Around* around
        cdef Py_ssize_t i, k
        cdef int32_t in_group[MOST_AROUND]
        cdef const Loss* loss
        cdef Cell* own
        cdef const Cell* other
        cdef int32_t end
        for i in range(losses.size):
            loss = <Loss*>losses.data + i
            end, own = self.loose_end_at(loss.cell), grid.cell(loss.cell)
            self.end(end).has_lost_core, own.group = True, self.grouping.after_merges(own.group)
        for i in range(losses.size):
            if grid.budget < 0:
                break
            loss = <Loss*>losses.data + i
            own = grid.cell(loss.cell)
            if grid.rules.by_counts:  # links go with a cell's last core point, and once is enough
                if own.n_cores or self.end(own.mark).is_done:
                    continue
                self.end(own.mark).is_done = True
            around = grid.around(loss.cell, loss.position)
            self.borders.queue_for_lost_core(around, loss.position, loss.slot, own)
            for k in range(list_in_group(grid, around, loss.cell, in_group)):
                other = grid.cell(in_group[k])
                if some_pairs_link(grid, own, other):
                    continue
                # If both cells have lost points, the link may have been between two of those.
                if other.mark == NONE or not self.end(other.mark).has_lost_core:
                    if not grid.has_core_near(other, loss.position):
                        continue
                if not are_linked(grid, own, other):
                    end = self.loose_end_at(in_group[k])
                    join(<uint32_t*>self.patch_parents.data, own.mark, end)
        return 0

    cdef int32_t loose_end_at(self, int32_t cell) except -1:
        cdef Cell* record = self.grid.cell(cell)
        if record.mark == NONE:
            record.mark = <int32_t>self.loose_ends.size
            (<LooseEnd*>self.loose_ends.extend(1))[0] = LooseEnd(cell, NONE, False, False)
            self.patch_parents.push(record.mark)
        return record.mark

    cdef int search_patch(self, int32_t end) except -1:
        cdef LiveGrid grid = self.grid
        cdef Py_ssize_t i, n_running, n_kept
        cdef int32_t cell, search
        self.visits.size = self.searches.size = self.search_parents.size = self.running.size = 0
        while end != NONE:
            cell, end = self.end(end).cell, self.end(end).next
            if grid.cell(cell).n_cores == 0:
                continue
            # A piece that came off earlier may have been all that held this patch to the rest: ask the rest instead.
            while self.grouping.group(grid.cell(cell).group).cut_from != NONE:
                cell = self.grouping.group(grid.cell(cell).group).cut_from
            if grid.cell(cell).mark == NONE:
                search = <int32_t>self.searches.size
                (<Search*>self.searches.extend(1))[0] = Search(NONE, NONE, NONE)
                self.search_parents.push(search)
                self.running.push(search)
                self.visit_cell(cell, search)
        cdef bint is_whole = self.are_ends_linked()
        n_running = 1 if is_whole else self.running.size
        while n_running > 1 and grid.budget >= 0:
            n_kept = 0
            for i in range(self.running.size):
                search = self.running.ints()[i]
                if n_running > 1 and self.search(search).first != NONE:
                    n_running -= self.take_step(search)
                if self.search(search).first != NONE:
                    self.running.ints()[n_kept] = search
                    n_kept += 1
            self.running.size = n_kept
        if grid.budget >= 0 and not is_whole:
            self.cut_off_pieces()
        for i in range(self.visits.size):
            grid.cell(self.visit(i).cell).mark = NONE
        return 0

    cdef bint are_ends_linked(self) noexcept:
        """Whether the cells visited so far hang together by their own links. Mostly they do, and need no search."""
        cdef int32_t cells[FEW_ENDS]
        cdef Py_ssize_t i = 0, j, n_reached = 1, n = self.visits.size
        if n > FEW_ENDS or self.grid.rules.by_counts:  # by counts, only the lists say which cells touch
            return False
        for j in range(n):
            cells[j] = self.visit(j).cell
        while i < n_reached < n:  # the cells that the first can reach come first
            for j in range(n_reached, n):
                if are_linked(self.grid, self.grid.cell(cells[i]), self.grid.cell(cells[j])):
                    cells[n_reached], cells[j] = cells[j], cells[n_reached]
                    n_reached += 1
            i += 1
        return n_reached >= n

    cdef int visit_cell(self, int32_t cell, int32_t search) except -1:
        cdef int32_t visit = <int32_t>self.visits.size
        (<Visit*>self.visits.extend(1))[0] = Visit(cell, search, NONE)
        self.grid.cell(cell).mark = visit
        self.enqueue(search, visit, visit)
        return 0

    cdef int take_step(self, int32_t search) except -1:
        """Expand the next cell of a search, and return how many searches ended by meeting it or running out."""
        cdef LiveGrid grid = self.grid
        cdef Py_ssize_t k
        cdef int32_t met, root, n_ended = 0, visit = self.search(search).first
        cdef const Cell* own = grid.cell(self.visit(visit).cell)
        cdef const Cell* other
        cdef int32_t in_group[MOST_AROUND]
        cdef const Around* around = grid.around(self.visit(visit).cell, grid.entries_of(own).position)
        self.search(search).first = self.visit(visit).next
        for k in range(list_in_group(grid, around, self.visit(visit).cell, in_group)):
            other = grid.cell(in_group[k])
            met = NONE if other.mark == NONE else self.search_of(other.mark)
            if met == search or not are_linked(grid, own, other):
                continue
            if met == NONE:
                self.visit_cell(in_group[k], search)
                continue
            root = join(<uint32_t*>self.search_parents.data, search, met)
            if root == met:
                met, search = search, root
            self.enqueue(search, self.search(met).first, self.search(met).last)
            self.search(met).first = NONE
            n_ended += 1
        return n_ended + (self.search(search).first == NONE)

    cdef int cut_off_pieces(self) except -1:
        cdef LiveGrid grid = self.grid
        cdef Py_ssize_t i, j
        cdef Search* search
        cdef Cell* cell
        cdef const Around* around
        # The group goes on with the search that is left or, if the last two met and then ran out, with that one.
        cdef Py_ssize_t rest = self.visits.size - 1
        for i in range(self.visits.size):
            if self.search(self.search_of(i)).first != NONE:
                rest = i
                break
        for i in range(self.visits.size):
            if self.search_of(i) == self.search_of(rest):
                continue
            search, cell = self.search(self.search_of(i)), grid.cell(self.visit(i).cell)
            if search.piece == NONE:
                search.piece = self.grouping.new_group()
                self.grouping.group(search.piece).cut_from = self.visit(rest).cell
            around = grid.around(self.visit(i).cell, grid.entries_of(cell).position)
            for j in range(around.size):
                self.borders.queue_in_cell(grid.cell(around.cells[j]), NULL, NULL, cell.group, True)
            cell.group = search.piece
            grid.budget -= 40 * <Py_ssize_t>cell.n_cores
            for j in range(cell.n_cores):
                self.grouping.set_group(grid.entries_of(cell)[j].slot, cell.group)
        return 0

    cdef void enqueue(self, int32_t search, int32_t first, int32_t last) noexcept:
        """Append a chain of visits to a search's queue."""
        cdef Search* queue = self.search(search)
        if first == NONE:
            return
        if queue.first == NONE:
            queue.first = first
        else:
            self.visit(queue.last).next = first
        queue.last = last

    cdef int32_t search_of(self, Py_ssize_t visit) noexcept:
        return find(<uint32_t*>self.search_parents.data, self.visit(visit).search)


cdef inline Py_ssize_t list_in_group(LiveGrid grid, const Around* around, int32_t own, int32_t* found) noexcept:
    """Write the other cells of a cell's group among those around it, and return how many. It takes no branches."""
    cdef int32_t group = grid.cell(own).group
    cdef Py_ssize_t k, size = 0
    for k in range(around.size):
        found[size] = around.cells[k]
        size += (grid.cell(around.cells[k]).group == group) & (around.cells[k] != own)
    return size


cdef inline bint are_linked(LiveGrid grid, const Cell* a, const Cell* b) noexcept:
    cdef Py_ssize_t i
    if a.n_cores > b.n_cores:
        a, b = b, a
    for i in range(a.n_cores):
        if grid.budget < 0 or grid.has_core_near(b, grid.entries_of(a)[i].position):
            return True
    return False


cdef inline bint some_pairs_link(LiveGrid grid, const Cell* a, const Cell* b) noexcept:
    """Try a few pairs from two cells. If they are crowded, that mostly spares a look at all of their points."""
    cdef const Entry* ours = grid.entries_of(a)
    cdef const Entry* theirs = grid.entries_of(b)
    cdef Py_ssize_t k
    for k in range(min(a.n_cores, b.n_cores, 32)):
        if grid.are_near(ours[k].position, theirs[k].position):
            return True
    return False
