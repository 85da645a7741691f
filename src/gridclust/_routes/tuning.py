"""The thresholds of the routes other than the grid. None of them changes a label.

Each names the table that sets it: `python -m asv_benchmarks.tables NAME`.
"""

# Where the route is fixed
MOST_GRIDS = 4  # strays get a grid of their own, and so do theirs; the last go to a tree (`hard`)
ALWAYS_TREE = 3  # columns (`route_choice`)
LEAST_ROWS_TO_TRY = 256  # with fewer, a trial costs more than a wrong choice (`routes`). Without a trial,
TREE_WITHOUT_TRIAL = 12  # the tree serves up to this many columns,
MANY_NEAR = 0.4  # and any fit in which more than this share of the pairs are near.
TREE_ROWS_WITHOUT_TRIAL = 512  # in those few columns, a trial pays only above this many rows
LEAST_BUILDS = 8  # in more columns, a job in a tree takes at least about this many times the building

# The trial (`route_choice`)
ROWS_A_TRIED, LEAST_TRIED, MOST_TRIED = 32, 8, 256  # the tree is searched from one row in so many, within limits
ROWS_A_PAIRED, LEAST_PAIRED, MOST_PAIRED = 80, 24, 256  # the same for each side of a trial block of products
TRIAL_STOPS = (2, 5, 12, 32)  # after so many searches, a trial ends
TRIAL_SHARE = 1 / 64  # if it has cost this share of the products' time
LATER_STAGES = 0.5  # linking and borders are taken to cost this share of the counting, if all points are core
CLOSE_ENOUGH = 1.25  # a tree within this factor of the least that products could take is kept without sampling them
LINK_CHUNKS, LEAST_LINKED = 32, 128  # linking looks at its pace this often, in chunks of at least so many points

# The time of a unit of work, in nanoseconds on one core. Only their ratios matter. (`unit_times`)
TREE_CALL = 20_000
BUILD_LEVEL, BUILD_COLUMN = 4.5, 3  # for one point: each level of the tree, and each column
BOX, BOX_COLUMN = 7, 0.65  # to test a box, and more for each column
LEAF, LEAF_COLUMN = 12, 8.3  # to measure a leaf
POINT = 4  # to handle one of its points
PRODUCTS_CALL = 70_000
SCALE_VALUE = 2  # to centre and scale a coordinate
PRODUCT, PRODUCT_COLUMN = 0.6, 0.05  # for one pair. Only the second part is shared among threads.
NEAR_PAIR = 12  # to count and link a pair of neighbours
RECHECK_COLUMN = 1.5  # to test a pair exactly
NEAREST_CALL = 1_000_000  # scikit-learn's search for the nearest rows,
NEAREST_PAIR, NEAREST_COLUMN = 1.7, 0.06  # for one pair
NEAREST_VALUE = 36  # to prepare a coordinate for it,
HEAP_LEVEL = 8  # to move a neighbour through one level of its heap,
CANDIDATE_COLUMN = 2  # and to measure one of its proposals exactly

# Products of projections on leading components (`near_duplicates`)
AXES = (8, 16, 24, 32, 48, 64, 96, 128)  # the numbers of axes that are tried, up to half the columns
AXES_ROWS = 512  # the sample in which they are found,
AXES_CALL, AXES_VALUE = 500_000, 270  # and the nanoseconds that takes, with more for each entry of the axes
AXES_SHARE = 1 / 25  # they are sought only if that is at most this share of the plain products' time

# Merging equal rows (`route_cliffs`)
LEAST_ROWS_TO_MERGE = 2000
LEAST_REPEATED = 8  # all rows are compared if a sample holds this many different rows twice, or few different rows
MOST_DISTINCT = 0.8  # of the rows: with more, merging saves less than it costs

# Chunks of tree searches: long enough to hide the cost of a call, short enough for Ctrl-C (`many_columns`)
CHUNK_VALUES = 1 << 30  # the coordinates that a chunk reads if it measures every leaf
FEW_COLUMNS = 8  # up to here a search never comes near that,
LEAST_SEARCHES = 512  # so a chunk has at least this many
CHUNK_NEIGHBOURS = 1 << 18  # the nearest rows of bits that a chunk finds
CHUNK_QUERIES = 1 << 15  # for nearest points, in two columns; in more columns fewer,
LEAST_LEAVES = 4  # but at least those of this many leaves
SUBTREE_ROWS = 1 << 16  # the most that one task builds into a tree; they should fit the cache (`unit_times`)

# Leaves in float32, for the searches of nearest points (`hdbscan`)
LEAST_ROUGH_COLUMNS = 6
MOST_ROUGH_COLUMNS = 1 << 16  # with more, the allowance for rounding would be over 1%
ROUGH_LEAF = 0.3  # the time to measure one, beside that of an exact leaf
ROUGH_LEAVES_A_QUERY = 10  # with more leaves than this, making them costs more than they save

# The spanning tree (`hdbscan`)
SIZE_SAMPLE = 256  # points, by which the largest component is guessed

# Blocks of matrix products, which bound their memory (`many_columns`, `routes`)
BLOCK_ROWS = 1024
BLOCK_COLUMNS = 2048
FEW_BLOCKS = 8  # rows that would fill no more blocks than this get blocks a quarter as high
DIAGONAL_ROWS = 256  # of a block on the diagonal, or half that if one block of columns holds all
RECHECKED_PAIRS = 1 << 16  # get the exact test at a time
MEASURED_VALUES = 1 << 20  # of proposed nearest rows are measured at a time

# Rows of bits (`bits`)
LIST_STEP_BYTES = 100  # packed bytes are compared in the time of one step through an inverted index
GROUP_QUERIES = 512  # share each pass over the packed rows
TASK_BYTES = 1 << 29  # compared in one task that lists pairs,
TASK_STEPS = 1 << 23  # or steps taken,
TASK_PAIRS = 1 << 18  # and the pairs after which it pauses
TASKS_A_THREAD = 4  # between two looks at their pairs
CHUNK_BYTES = 1 << 32  # compared in one search for the nearest rows
UNPACKED_BITS = 1 << 22  # of sparse rows are made dense at a time

# scikit-learn's neighbour search (`routes`)
USUAL_CHUNKS, USUAL_QUERIES = 8, 2048  # the queries are cut into so many chunks, of at least this size,
MOST_PAIRS = 1 << 23  # but into more if one could have over this many pairs,
LEAST_QUERIES = 128  # unless that would leave it fewer queries than this

# With times or groups, the routes that list pairs search at least so many rows at a time (`keyword_routes`).
LEAST_WINDOW = 256
LEAST_SHARED_WINDOW = 1 << 24  # pairs times columns. A window with fewer is searched on one thread.

# A search for one row's nearest rows is at least as much work as so many rows of a fit on the grid (`every_call`).
NEAREST_WORK_A_ROW = 10

# The spanning tree from a matrix of all products (`hdbscan_calls`).
LEAST_MATRIX_COLUMNS = 32
LEAST_MATRIX_POINTS, MOST_MATRIX_POINTS = 200, 16_000  # which take 1 GB
MATRIX_PAIR, MATRIX_VALUE = 3, 50  # for its passes over one pair, and for measuring one value again and again
TREE_PASSES = 3  # the time to span by the tree, in that of its core distances
MATRIX_ROWS = 256  # multiplied at a time
MATRIX_STEPS = 64  # between looks for Ctrl-C
