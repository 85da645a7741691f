"""The thresholds for choosing eps. The table `choosing_eps` sets them all."""

LEAST_NOISE_TO_DROP = 0.15  # of the rows of a fit: with less, copying the others costs more than it saves

# The k-distances within groups: the size from which a group is searched alone, and the rows of a batch of smaller ones
DENSE_BATCHES = 4096, 32_768
SPARSE_BATCHES = 512, 1024
PAIR_BATCHES = 256, 128  # where all pairs of a batch are measured

# The k-distances by scikit-learn's search, which sees no Ctrl-C: the rows of one search, and about how many searches
LEAST_QUERIES, MOST_SEARCHES = 256, 200

# The default values of `eps_profile`, which must cost less than ten fits
VALUES = 8
LEAST_CHANGE = 0.15  # is added to that of the shares between two values, so that level stretches get some values too
THINNING, LEAST_THINNED = 12, 250  # the range is found among one row in so many, but at least so many rows,
ROWS_FOR_RANGE = 200  # by searches from this many of them.
RANGE_SHARES = 0.02, 0.98  # It runs between these quantiles of their k-distances,
RANGE_MARGIN, LEAST_MARGIN = 0.25, 1.2  # and beyond each by this power of their ratio, but at least by this factor
ROWS_A_THINNED_GROUP = 4  # times min_samples: if groups would keep fewer rows, one group in so many is taken instead

# The values that `suggest_eps` tries. Windows and steps are natural logarithms of a ratio of two values.
ROWS_FOR_SPREAD, ROWS_FOR_CHANCE = 2000, 500  # whose k-distances give the window, and the spread by chance
LEAST_WINDOW, MOST_WINDOW = 0.01, 0.7
STEPS_A_WINDOW, LONGEST_STEP = 6, 0.35
QUIET = 0.005  # after a step that moved a smaller share of the rows, the next is twice as long
FEW_CLUSTERED = 0.005  # of the rows: no smaller eps is tried
SWALLOWED = 0.98  # of the rows in one cluster: no larger eps is tried,
FAR_WINDOWS = 6  # nor one further than this beyond the k-distances

# Which clusters are real. Uniform and normal rows in 1 to 30 columns, with min_samples of 2 to 20, stay below these.
SIZE_POWER, LARGEST_SIZE = 0.4, 256  # a cluster's weight is this power of its size in min_samples, up to that size
CHANCE_LEAST, CHANCE_FACTOR = 1.5, 7
EVEN_SPREAD, SMALL_COUNT = 1.5, 3  # above this spread beside that of chance, and above this min_samples,
LEAST_STRENGTH = 0.6  # a strength below 1 shows that there are real clusters, down to this
LEAST_REAL_SHARE = 0.01  # of the rows: with fewer in real clusters beside the main one, the data is taken to have none

# The score of a value, tuned on the chameleon sets and the table's other tuning sets
LOOK_AHEAD = 2 / 3  # of a window
GROWTH_POWER = 0.25  # of a cluster's share of the one that it is in by then
DOUBT_POWER = 6  # of a strength below 1
LARGE_SHARE, CLEAR_STRENGTH = 0.25, 5  # a cluster with this share of the rows, and more than this strength,
MOST_DISCOUNT = 2  # lowers all strengths by the ratio, up to this
MAIN_POWER = 0.3  # of the rows in real clusters, the main one included

# Data without real clusters
FEW_CLUSTERS = 4  # times min_samples: fewer clustered rows may stay as they are by chance
SETTLED, NEARLY_SETTLED = 0.9, 0.75  # 1 is for clusters that a window does not change at all
