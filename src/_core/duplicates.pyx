"""Groups of rows that have the same digest."""

from libc.stdint cimport uint32_t, uint64_t

from gridclust._core.common.hashtable cimport HashTable


def group_digests(
    const uint64_t[::1] digests,  # IN
    uint32_t[::1] groups,         # OUT: the group of each row
    uint32_t[::1] firsts,         # OUT: the first row of each group
    Py_ssize_t n_expected,        # about how many groups there are
):
    """Number the different digests in the order in which they first come, and return how many there are."""
    cdef HashTable numbers = HashTable(n_expected)
    cdef Py_ssize_t row, n_groups = 0
    for row in range(digests.shape[0]):
        if row + 8 < digests.shape[0]:
            numbers.expect(digests[row + 8])
        groups[row] = <uint32_t>numbers.setdefault(digests[row], n_groups)[0]
        if groups[row] == n_groups:
            firsts[n_groups] = <uint32_t>row
            n_groups += 1
    return n_groups
