"""Deliberate slips in the kernels, which the tests must catch. `make mutations` tries them."""

from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Slip(NamedTuple):
    kernel: str  # a file, by its path from src/_core
    old: str
    new: str
    tests: list[str]  # arguments for pytest

    @property
    def path(self):
        return Path("src/_core", self.kernel)

    def apply(self):
        """The text of the file, with the slip."""
        text = (ROOT / self.path).read_text("utf-8")
        if text.count(self.old) != 1:
            raise ValueError(f"{self.old!r} stands {text.count(self.old)} times in {self.path}: update the slip.")
        return text.replace(self.old, self.new)


STAGES = ["tests/stages"]
HDBSCAN = ["tests/hdbscan", "-k", "rules or kernels or metrics"]
SPANNING = ["tests/routes/test_spanning.py"]
ROUTES = ["tests/routes", "--ignore=tests/routes/test_near_ties.py"]
GRID = ["tests/routes", "-k", "test_grid or test_routes"]
PLAN = "../gridclust/_routes/grid/"  # the Python that sets up the grid's kernels
ENGINE = ["tests/stream/test_stream_properties.py", "tests/stream/test_stream_engine.py"]
COMPOUND = ["tests/routes/test_compound_rules.py", "tests/routes/test_grid_charts.py"]
LINKS = ["tests/routes/test_tree_links.py"]
STREAM = ["tests/stream/test_stream_choices.py", "tests/stream/test_stream.py", *ENGINE]

SLIPS = {
    "ids: those that were cut short are forgotten": Slip(
        "grid/counting_ids.pyx", "thinned.n_cut_short += entry.n_kept == task.most_of_an_id", "pass", COMPOUND
    ),
    "ids: a node's list is one too short": Slip(
        "tree/counting_ids.pyx", "IdSet(&is_met[0], NULL, 0, need)", "IdSet(&is_met[0], NULL, 0, need - 1)", COMPOUND
    ),
    "box: shadows that ignore a periodic face": Slip(
        "grid/crowded_links.pyx", "if is_compound(shape) and 2 * longest >", "if False and 2 * longest >", COMPOUND
    ),
    "box: too short for images": Slip(PLAN + "periodic.py", "SHORTEST_PERIOD = 4.5", "SHORTEST_PERIOD = 1", COMPOUND),
    "episodes: no gap between them": Slip(PLAN + "episodes.py", "GAP = 4", "GAP = 1", COMPOUND),
    "sectors: longitudes as at the equator": Slip(
        PLAN + "sectors.py",
        "math.sin(angle) / np.cos(np.radians(latitudes))",
        "math.sin(angle) + 0 * latitudes",
        COMPOUND,
    ),
    "union-find: a plain store for the compare-and-swap": Slip(
        "stages/unionfind.pxd",
        "        if low == high or replace(parent + high, high, low):\n            return low",
        "        store(parent + high, low)\n        return low",
        STAGES,
    ),
    "union-find: no second try after a lost race": Slip(
        "stages/unionfind.pxd",
        "replace(parent + high, high, low):",
        "replace(parent + high, high, low) or True:",
        STAGES,
    ),
    "numbering: a plain store for the atomic minimum": Slip(
        "stages/numbering.pyx",
        "lower_to(&first_rows[root], row)",
        "if row < load(&first_rows[root]): store(&first_rows[root], row)",
        STAGES,
    ),
    "borders: a plain store for the atomic minimum": Slip(
        "stages/pairs.pyx",
        "lower_to(&marks[pairs[k, 0]], number | BORDER if number < BORDER else NOISE)",
        "if number < BORDER and (number | BORDER) < marks[pairs[k, 0]]:\n"
        "                marks[pairs[k, 0]] = number | BORDER",
        STAGES,
    ),
    "numbering: by the root's row, not the lowest": Slip(
        "stages/numbering.pyx", "lower_to(&first_rows[root], row)", "pass", STAGES
    ),
    "numbering: a border point becomes core when it is renumbered": Slip(
        "stages/numbering.pyx", " | (marks[i] & BORDER)", "", STAGES
    ),
    "numbering: <= for <, so that the borders of cluster 0 count as core": Slip(
        "stages/numbering.pyx", "n_cores += marks[i] < BORDER", "n_cores += marks[i] <= BORDER", STAGES
    ),
    "core test: < for <= at min_samples": Slip(
        "stages/density.pxd", "deficit - least <= -tally.slack", "deficit - least < -tally.slack", ROUTES
    ),
    "core test: the last digits of the weights are dropped": Slip(
        "stages/weights.pyx", "more |= whole * down * down_again != weight", "pass", ROUTES
    ),
    "core test: a count stops before the negative weights": Slip(
        "stages/weights.pyx", "losses[group] = total - gain", "losses[group] = 0", ROUTES
    ),
    "core test: no room for the digits that are still to come": Slip(
        "stages/density.pxd", "deficit - most <= tally.slack", "deficit - most <= 0", ROUTES
    ),
    "grid: a missing stencil row": Slip(PLAN + "stencil.py", "range(-reach, reach + 1)", "range(-reach, reach)", GRID),
    "grid: a stencil that ignores the stretch of a chart": Slip(
        PLAN + "stencil.py", "apart + 1 + MARGIN) * stretch", "apart + 1 + MARGIN)", GRID
    ),
    "grid: a shell that is too thin": Slip(
        PLAN + "fixed_point.py", "error = AXIS_ERROR * n_axes ** (1 / p)", "error = 0.5 * n_axes ** (1 / p)", GRID
    ),
    "grid: a shell that ignores the stretch of a chart": Slip(
        PLAN + "fixed_point.py", "Shell(eps / stretch - error,", "Shell(eps - error,", GRID
    ),
    "grid: a shell for whole numbers that are too close": Slip(
        PLAN + "fixed_point.py", "far - near > 4 * AXIS_ERROR * ball.dim", "far - near > 0", GRID
    ),
    "grid: no rim round the frame": Slip(PLAN + "frame.py", "RIM * self.frame.cell_shape.eps", "0", GRID),
    "grid: no rim round a chart": Slip(PLAN + "charts.py", "angles += spread + 2 * chord", "angles += spread", GRID),
    "grid: charts that overlap": Slip(
        PLAN + "charts.py", "np.cumsum(2 * (radii + chord)) - radii", "np.cumsum(radii + chord) - radii", GRID
    ),
    "grid: strays are left out though they have neighbours": Slip(
        PLAN + "planning.py", "sorting.find_keys(strays, layout.wider)", "sorting.find_keys(strays, layout.frame)", GRID
    ),
    "grid: a run that ignores wrapping": Slip("grid/runs.pyx", "apart |= only_lane(0)", "pass", GRID),
    "grid: no second round of the sort for keys that span 33 bits": Slip(
        "grid/sorting.pyx", "if widest >> 32 == 0:", "if widest >> 33 == 0:", GRID
    ),
    "grid: < for <= at the count of a block": Slip(
        "grid/counting.pyx",
        "Counts(repeat(<int16_t>-deficit), repeat(<int16_t>-deficit))",
        "Counts(repeat(<int16_t>(-1 - deficit)), repeat(<int16_t>(-1 - deficit)))",
        GRID,
    ),
    "grid: differences of x in 16 bits for points too far apart": Slip(
        "grid/counting.pyx", "<= 1 << (15 - ", "<= 1 << (16 - ", GRID
    ),
    "grid: a point with one neighbour is taken to be alone": Slip(
        "grid/counting.pyx", "(2 - deficit)", "(3 - deficit)", GRID
    ),
    "grid: weights are summed across strips": Slip(
        "grid/counting.pyx", "if task.gains != NULL:  # the ranges", "if False:  # the ranges", GRID
    ),
    "grid: a long range stops before its negative weights": Slip("grid/counting.pyx", " or task.losses):", "):", GRID),
    "grid: the last cell within reach of a run is not linked": Slip(
        "grid/linking.pyx",
        "next_column - edges[0]), stop)",
        "next_column - edges[0] - (1 << cores.place_of_x)), stop)",
        GRID,
    ),
    "grid: a point is listed as its own neighbour": Slip(
        "grid/listing.pyx", "&= lanes_before(j + 1)", "&= lanes_before(j + 2)", GRID
    ),
    "grid: a border point takes the inner cluster, not the lowest": Slip(
        "grid/borders.pyx",
        "if for_all == lowest_number(&task.runs, task.numbers, &task.outer):",
        "if for_all != NOISE & ~BORDER:",
        GRID,
    ),
    "tree: a leaf counts as one cluster without its second point": Slip(
        "tree/searching.pyx", "node.first * LEAF, -1)", "node.first * LEAF + 1, -1)", LINKS
    ),
    "tree: two halves count as one cluster though they are not joined": Slip(
        "tree/searching.pyx", "(upper.first * LEAF))", "(lower.first * LEAF))", LINKS
    ),
    "tree: < for <= at eps": Slip("tree/nodes.pxd", "(totals[j] <= ball.limit)", "(totals[j] < ball.limit)", ROUTES),
    "tree: a lower bound is taken for the p-norm": Slip("tree/nodes.pxd", "totals[j] = 2 * ball.limit", "pass", ROUTES),
    "tree: one link to a leaf that is not yet one cluster": Slip(
        "tree/searching.pyx", "            if joined:\n                break", "            break", ROUTES
    ),
    "tree: the first cluster for a border point, not the lowest": Slip(
        "tree/searching.pyx", "if lowest[slot_of(node)] >= best or", "if best != NOISE or", ROUTES
    ),
    "products: unsure pairs are taken as near": Slip(
        "products.pyx", "sure = row[j] > row_high + high[j]", "sure = True", ROUTES
    ),
    "products: < for <= at eps, in sparse rows": Slip(
        "products.pyx", "total <= view.power_limit", "total < view.power_limit", ROUTES
    ),
    "engine: a core point is not counted again when a neighbour leaves": Slip(
        "incremental/cores.pyx", "rules.need - (step < 0)", "rules.need", ENGINE
    ),
    "engine: a count skips the last point of each run in a crowded cell": Slip(
        "incremental/cores.pyx", "min(32, cell.size - first)", "min(31, cell.size - first)", ENGINE
    ),
    "engine: a link between two lost core points is overlooked": Slip(
        "incremental/splits.pyx", "if other.mark == NONE or not self.end(other.mark).has_lost_core:", "if True:", ENGINE
    ),
    "stream: > for >= at the end of the window, in a large step": Slip(
        "stream/objects.pyx",
        "clock - found.report.time >= self.window",
        "clock - found.report.time > self.window",
        STREAM,
    ),
    "stream: > for >= at the end of the window, in a small step": Slip(
        "stream/objects.pyx",
        "while clock - self.earliest() >= self.window",
        "while clock - self.earliest() > self.window",
        STREAM,
    ),
    "engine: a border point with a choice leaves its cluster": Slip(
        "incremental/borders.pyx", "if not may_stay:", "if True:", STREAM
    ),
    "stream: < for <= at the reach of a cluster in its grace": Slip(
        "stream/grace.pyx", "sqrt(square) <= reach", "sqrt(square) < reach", STREAM
    ),
    "stream: the highest id returns from its grace, not the lowest": Slip(
        "stream/grace.pyx",
        "(ended.last.is_announced, n, -id) > best)",
        "(ended.last.is_announced, n, id) > (best[0], best[1], -best[2]))",
        STREAM,
    ),
    "stream: > for >= at min_duration": Slip(
        "stream/tracker.pyx", "first_time() >= self.min_duration", "first_time() > self.min_duration", STREAM
    ),
    "hierarchy: equal gaps are cut one by one": Slip(
        "hierarchy/condensing.pyx", "parts[depth].level > gap", "parts[depth].level >= gap", HDBSCAN
    ),
    "hierarchy: the children win a tie": Slip(
        "hierarchy/selecting.pyx", "below > stabilities[cluster] * TIE", "below * TIE > stabilities[cluster]", HDBSCAN
    ),
    "hierarchy: a cluster born at epsilon is replaced": Slip(
        "hierarchy/selecting.pyx", "and birth < epsilon", "and birth <= epsilon", HDBSCAN
    ),
    "hierarchy: an ancestor born at epsilon is kept": Slip(
        "hierarchy/selecting.pyx", "and birth <= epsilon", "and birth < epsilon", HDBSCAN
    ),
    "hierarchy: a pair in one block is offered twice": Slip("hierarchy/pairs.pyx", " and column < start", "", HDBSCAN),
    "spanning: a floor forgets what was skipped late": Slip(
        "tree/walking.pyx", "    note_skipped(walk, queries, skipped)", "    pass", SPANNING
    ),
    "spanning: a node forgets its other half's components": Slip(
        "spanning/in_tree.pyx", "2 * b + (components[b] == components[a])", "2 * b + 1", SPANNING
    ),
    "spanning: equal core distances link both ways": Slip(
        "spanning/in_tree.pyx", "(other > j) & (cores[other] == cores[j])", "False", SPANNING
    ),
    "spanning: float32 bounds allow for no rounding": Slip(
        "tree/rough.pyx", "square * (1.0 / (1 << 22)) + UNDERFLOW", "UNDERFLOW", SPANNING
    ),
    "spanning: a whole node is counted one short": Slip(
        "tree/nearest.pyx", "self.lacking[query] -= size", "self.lacking[query] -= size - 1", SPANNING
    ),
}
