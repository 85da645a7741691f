"""The thresholds of the routes other than the grid. None of them changes a label.

Each names the table that sets it: `python -m asv_benchmarks.tables NAME`.
"""

# The choice of route (`many_columns`, `routes`)
MOST_GRIDS = 4  # strays get a grid of their own, and so do theirs; the last go to a tree (`hard`)
ALWAYS_TREE = 12  # columns

# Chunks of tree searches: long enough to hide the cost of a call, short enough for Ctrl-C (`many_columns`)
CHUNK_VALUES = 1 << 30  # the coordinates that a chunk reads if it measures every leaf
FEW_COLUMNS = 8  # up to here a search never comes near that,
LEAST_SEARCHES = 512  # so a chunk has at least this many

# Blocks of matrix products (`many_columns`, `routes`)
BLOCK_ROWS = 1024
BLOCK_COLUMNS = 2048

# scikit-learn's neighbour search (`routes`)
MOST_PAIRS = 1 << 23  # in one chunk,
LEAST_QUERIES = 128  # unless that would leave it fewer queries than this
