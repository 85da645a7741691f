"""The thresholds of the template filter. None of them changes a label.

The table `template_counting` sets them: `python -m asv_benchmarks.tables template_counting`.
"""

# Whether to add the rows up by tile before the sort, or to sort the rows themselves
FEWEST_FOR_TILES = 4_000  # rows
SAMPLE_STEP = 61  # a prime, so that vehicles that report in turn are all sampled
MOST_TILES_IN_SAMPLE = 0.3  # for each sampled row
TILES_A_SAMPLED_TILE = 4  # to expect in all the rows
TILES_IN_CACHE = 2_000  # in the sample. With more, rows in no order would each miss the cache.
STRETCH = 2_000  # consecutive rows, which tell whether there is an order
ROWS_A_TILE = 8  # with fewer, the sample misled, and the rows are sorted after all. A tile takes 512 bytes.

# The sort
ITEMS_A_BUCKET = 8_000  # a bucket and its scratch stay in the second cache
SAMPLES_A_BUCKET = 16

# New cells wait to be merged with the known ones (`feed`)
COST_OF_A_PART = 16  # in cells: the arrays of a waiting chunk take this much room, however few cells they hold
