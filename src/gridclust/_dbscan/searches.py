"""From a table to its marks: the one place where a geometry meets the routes, for `fit` and for `predict`."""

from __future__ import annotations

from typing import Any, Protocol

from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Array, Marks
from .._geometry.base import Geometry
from .._geometry.scaling import Scaling, Shell
from .._inputs.tables import Bounds
from .._routes.bits import BitIndex, cluster_bits
from .._routes.choose import Index, cluster_points, index_cores, mark_by
from .._routes.general import GeneralFinder, wants_ball_tree
from .._routes.grid.route import cluster_angles
from .._routes.scaled import ScaledIndex, cluster_scaled
from .._routes.windows import PairIndex, finder_within
from .._stages.density import Density
from .._stages.pairs import cluster_streamed
from .._stages.scope import NO_SCOPE, Scope
from .settings import Settings


class Search(Protocol):
    """A way to find neighbours among the fitted rows, with which it was made."""

    def cluster(self, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        """Mark the fitted rows."""

    def index(self, cores: Any, numbers: Marks, pool: ThreadPool, scope: Scope = NO_SCOPE) -> list[Index]:
        """Indexes of these fitted rows, of which there is at least one, with their cluster numbers."""

    def mark(self, indexes: list[Index], table: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        """Mark new rows as border or noise."""

    def finds_own_cores(self, is_core: Array) -> bool:
        """Whether `mark` is sure to give each fitted row its own label again."""


def choose_search(settings: Settings, fitted: Any, n_jobs: Any, pool: ThreadPool) -> Search:
    geometry = settings.geometry
    if geometry.has_kernel(fitted):
        return KernelSearch(settings, fitted)
    if (bits := geometry.as_bits(fitted)) is not None:
        return BitSearch(geometry, bits, GeneralSearch(settings, fitted, {}, n_jobs))
    parameters = geometry.search_parameters(fitted)
    by_tree = wants_ball_tree(fitted.shape, settings.options["algorithm"])
    if (scaling := geometry.scaling(fitted, parameters, pool)) and (shell := scaling.shell(settings.eps, by_tree)):
        return ScaledSearch(fitted, scaling, shell)
    return GeneralSearch(settings, fitted, parameters, n_jobs)


class KernelSearch:
    """The geometry's points and ball, on the grid, the tree or matrix products."""

    def __init__(self, settings: Settings, fitted: Any) -> None:
        self.geometry, self.eps, self.fitted = settings.geometry, settings.eps, fitted
        self.ball = self.geometry.ball(self.eps, fitted.shape[1])

    def cluster(self, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        angles, scope = self.geometry.as_angles(self.fitted, pool), scope.simplified(pool)
        if angles and (marks := cluster_angles(angles, self.ball, density, pool, scope)) is not None:
            return marks
        points, bounds = self.embed(angles.values if angles else self.fitted, pool)
        return cluster_points(points, self.ball, density, pool, bounds, scope=scope)

    def index(self, cores: Any, numbers: Marks, pool: ThreadPool, scope: Scope = NO_SCOPE) -> list[Index]:
        return index_cores(self.embed(cores, pool)[0], numbers, self.ball, pool, scope=scope)

    def mark(self, indexes: list[Index], table: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return mark_by(indexes, self.embed(table, pool, are_new=True)[0], pool, scope)

    def finds_own_cores(self, is_core: Array) -> bool:
        return self.geometry.finds_own_cores(self.fitted, is_core)

    def embed(self, table: Any, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        """The points are sparse only if the fitted rows stay sparse."""
        if self.geometry.keeps_sparse(self.fitted):
            table = in_format_of(table, self.fitted)
        elif sparse.issparse(table):
            table = table.toarray()
        return self.geometry.embed(table, self.eps, pool, are_new)


class ScaledSearch:
    """The same routes on scaled columns, with the metric's own formula for what their rounding leaves in doubt."""

    def __init__(self, fitted: Array, scaling: Scaling, shell: Shell) -> None:
        self.fitted, self.scaling, self.shell = fitted, scaling, shell

    def cluster(self, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return cluster_scaled(self.fitted, self.scaling, self.shell, density, pool, scope)

    def index(self, cores: Any, numbers: Marks, pool: ThreadPool, scope: Scope = NO_SCOPE) -> list[Index]:
        return [ScaledIndex(cores, numbers, self.scaling, self.shell, pool, scope)]

    def mark(self, indexes: list[Index], table: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return mark_by(indexes, in_format_of(table, self.fitted), pool, scope)

    def finds_own_cores(self, is_core: Array) -> bool:
        return True


class BitSearch:
    """Hamming or Jaccard on rows of bits. New rows that are not bits go to the general search."""

    def __init__(self, geometry: Geometry, bits: Any, general: GeneralSearch) -> None:
        self.geometry, self.bits, self.general = geometry, bits, general
        self.divisor, self.eps = geometry.divisor(bits.shape[1]), general.settings.eps

    def cluster(self, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return cluster_bits(self.bits, self.divisor, self.eps, density, pool, scope)

    def index(self, cores: Any, numbers: Marks, pool: ThreadPool, scope: Scope = NO_SCOPE) -> list[Index]:
        self.cores, self.scope = (cores, numbers), scope
        return [BitIndex(self.geometry.as_bits(cores), numbers, self.divisor, self.eps, scope)]

    def mark(self, indexes: list[Index], table: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        if (bits := self.geometry.as_bits(in_format_of(table, self.general.fitted))) is not None:
            return mark_by(indexes, bits, pool, scope)
        return self.general.mark(
            self.general.index(*self.cores, pool, self.scope) if indexes else [], table, pool, scope
        )

    def finds_own_cores(self, is_core: Array) -> bool:
        return True


class GeneralSearch:
    """scikit-learn's neighbour search on the rows as they are."""

    def __init__(self, settings: Settings, fitted: Any, parameters: dict[str, Any], n_jobs: Any) -> None:
        self.settings, self.fitted = settings, fitted
        self.options = {**settings.options, "metric_params": parameters or None, "p": None, "n_jobs": n_jobs}

    def cluster(self, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return cluster_streamed(finder_within(scope, self.fitted, self._finder), self.fitted.shape[0], density, pool)

    def index(self, cores: Any, numbers: Marks, pool: ThreadPool, scope: Scope = NO_SCOPE) -> list[Index]:
        return [PairIndex(finder_within(scope, cores, self._finder), numbers)]

    def mark(self, indexes: list[Index], table: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return mark_by(indexes, in_format_of(table, self.fitted), pool, scope)

    def finds_own_cores(self, is_core: Array) -> bool:
        return self.settings.geometry.finds_own_cores(self.fitted, is_core)

    def _finder(self, table: Any) -> GeneralFinder:
        return GeneralFinder(table, self.settings.eps, self.settings.geometry, self.options)


def in_format_of(table: Any, fitted: Any) -> Any:
    """The table, sparse if the fitted one is and else dense."""
    if sparse.issparse(table) == sparse.issparse(fitted):
        return table
    if sparse.issparse(table):
        return table.toarray()
    return sparse.csr_matrix(table.astype("float32") if table.dtype == "float16" else table)  # which SciPy cannot hold
