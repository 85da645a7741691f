"""ClusterStream's public calls."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._base.storage import open_saved, stamp
from .._base.types import Array
from .._core.stream import tables
from .._core.stream.shortcut import MANY_WINDOWS
from .._core.stream.window import Window
from .._geometry.metrics import SPATIAL_METRICS
from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs
from .._inputs.times import NAIVE, check_duration, measure_duration, show_time
from . import queries
from .events import Event
from .intake import Call, Intake, check_still_fits, read_now
from .keeper import Keeper
from .migration import MIGRATIONS, finish_open_call
from .replay import cut_into_steps
from .saving import SKIPPED, load_window, save_window
from .settings import Parameters, Settings

T = TypeVar("T")

# A call that spans many windows warns if it has this many rows, and less than this share are near their median time.
ROWS_TO_WARN_AT_FIRST, ROWS_TO_WARN, SHARE_THAT_AGREES = 3, 50, 0.4


class ClusterStream:
    """The DBSCAN clusters among the objects that reported within the last `window`, and how they change.

    Give it reports with :meth:`update`, which returns an :class:`Event` whenever a cluster forms, merges, splits or
    disperses. ``len(stream)`` is the number of live objects. A stream can be pickled, and goes on where it left off.

    Parameters
    ----------
    eps : float, default=0.5
        Objects at most this far apart are neighbours. In metres for ``metric="geographic"``.
    min_samples : int, default=5
        An object is core if it has this many neighbours, itself included.
    window : float or timedelta, default=None
        How long a report keeps its object live. A number is in the unit of the times, or in seconds if they are
        dates. With None, objects stay until they are removed.
    metric : {"euclidean", "geographic", "haversine"}, default="euclidean"
        Euclidean positions have 2 or 3 columns. The others take latitude and longitude, in degrees or in radians.
    method : {"exact", "dg2cep"}, default="exact"
        ``"dg2cep"`` is the approximate method of the paper of that name. It only counts the objects in cells of side
        `eps`, and takes 2 columns.
    min_duration : float or timedelta, default=0
        A cluster is announced once it has existed this long.
    grace : float or timedelta, default=0
        The end of a cluster is announced only after this long. If a nearby cluster that shares a member forms in
        that time, it takes over the id, and there is no event.
    n_jobs : int, default=None
        The number of threads for large batches, as in :class:`DBSCAN`.

    Attributes
    ----------
    clock : float, datetime or None
        The time that the objects agree on, or that `now` gave. It is None until there is one.
    skipped : dict
        How many rows were skipped as ``"stale"``, ``"late"``, ``"early"`` or ``"invalid"``.

    Examples
    --------
    >>> from gridclust import ClusterStream
    >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
    >>> [(event.kind, event.members) for event in stream.update([[0, 0], [0, 1]], ids=["a", "b"], time=0)]
    [('formed', ('a', 'b'))]
    >>> [(event.kind, event.reason) for event in stream.advance(30)]
    [('dispersed', 'expired')]
    """

    def __init__(
        self,
        eps: float = 0.5,
        min_samples: int = 5,
        window: Any = None,
        *,
        metric: str = "euclidean",
        method: str = "exact",
        min_duration: Any = 0,
        grace: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.eps, self.min_samples = check_eps(eps), check_count(min_samples, "min_samples")
        self.metric = check_choice(metric, "metric", SPATIAL_METRICS)
        self.method = check_choice(method, "method", ("exact", "dg2cep"))
        if window is not None:
            check_duration(window, "window")
        check_duration(min_duration, "min_duration", may_be_zero=True)
        check_duration(grace, "grace", may_be_zero=True)
        check_n_jobs(n_jobs)
        self.window, self.min_duration, self.grace, self.n_jobs = window, min_duration, grace, n_jobs
        parameters = Parameters(self.eps, self.min_samples, window, metric, method, min_duration, grace)
        self._intake, self._keeper = Intake(parameters), Keeper(parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Parameters._fields and name in self.__dict__:
            raise AttributeError(f"A stream's {name} is fixed; make a new stream.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"ClusterStream({', '.join(f'{name}={value!r}' for name, value in self._parameters().items())})"

    def _parameters(self) -> dict[str, Any]:
        return {**self._keeper.parameters._asdict(), "n_jobs": self.n_jobs}

    def __len__(self) -> int:
        """The number of live objects."""
        return self._keeper.turns.call(lambda: len(self._keeper.mended() or ()))

    def __bool__(self) -> bool:
        return True

    @property
    def clock(self) -> Any:
        """The time that the objects agree on, or that `now` gave. None before either."""
        window = self._keeper.window
        if window is None or window.schema.time_kind is None:
            return None
        return show_time(window.clock, window.schema.time_kind)

    @property
    def skipped(self) -> dict[str, int]:
        numbers = {} if self._keeper.window is None else self._keeper.window.numbers
        return {reason: numbers.get(f"n_{reason}", 0) for reason in SKIPPED}

    # Changes

    def update(
        self, positions: Any, ids: Any = None, time: Any = None, *, active: Any = None, now: Any = None
    ) -> list[Event]:
        """Take a batch of reports, and return the events.

        Parameters
        ----------
        positions : array-like or table of shape (n_reports, n_features)
            Where the objects are. A row with a missing value is skipped.
        ids : array-like of shape (n_reports,), default=None
            The object that sent each report, as integers of up to 64 bits or as text. Without ids, each row is a new
            object.
        time : float, datetime or array-like of shape (n_reports,), default=None
            When the reports were made: one value for all, or one for each.
        active : array-like of bool of shape (n_reports,), default=None
            A row that is False removes its object.
        now : float or datetime, default=None
            Sets the clock. The times of the reports then do not move it.

        Returns
        -------
        events : list of Event
            The net changes that this call made.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> stream.update([[0, 0], [9, 9]], ids=["a", "b"], time=0)
        []
        >>> [(event.kind, event.size) for event in stream.update([[0, 1]], ids=["b"], time=10)]
        [('formed', 2)]
        """
        return self._keeper.change(self._update, (positions, ids, time, active, now))

    def _update(self, *arguments: Any) -> None:
        if not self._keeper.try_shortcut(self.n_jobs, arguments):
            call = self._read(*arguments)
            self._warn_if_long(call)
            self._keeper.apply(call, self.n_jobs)

    def advance(self, now: Any) -> list[Event]:
        """Move the clock without any reports, and return the events.

        Call it when the feed falls silent, so that objects still expire.

        Parameters
        ----------
        now : float or datetime
            The present time, of the same kind as the times of the reports.

        Returns
        -------
        events : list of Event
            The net changes that this call made.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> [(event.kind, event.until) for event in stream.advance(100)]
        [('dispersed', 30.0)]
        """
        return self._keeper.change(lambda: self._keeper.apply(read_now(self._keeper.schema, now), self.n_jobs), ())

    def remove(self, ids: Any) -> list[Event]:
        """Forget these objects, and return the events.

        Parameters
        ----------
        ids : array-like of shape (n_objects,)
            The objects to forget. Unknown ids are ignored.

        Returns
        -------
        events : list of Event
            The net changes that this call made.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> [(event.kind, event.reason) for event in stream.remove(["a"])]
        [('dispersed', 'removed')]
        """
        return self._keeper.change(self._remove, (ids,))

    def _remove(self, ids: Any) -> None:
        window = self._keeper.ready(self.n_jobs)
        window.remove(queries.find_slots(window, ids))

    def replay(
        self, positions: Any, ids: Any = None, time: Any = None, *, step: Any, active: Any = None
    ) -> Iterator[Event]:
        """Play a stored table of reports in order of time, and yield the events.

        The table is checked at once, and played as you iterate. If you leave the loop early, or pickle the stream
        inside it, the events that were not yet yielded come with the next call.

        Parameters
        ----------
        positions : array-like or table of shape (n_reports, n_features)
            Where the objects were. The rows may be in any order.
        ids : array-like of shape (n_reports,), default=None
            The object that sent each report, as in :meth:`update`.
        time : array-like of shape (n_reports,)
            When each report was made, as numbers or dates.
        step : float or timedelta
            The stretch of time whose reports make one batch. A step longer than the window is cut to the window.
        active : array-like of bool of shape (n_reports,), default=None
            A row that is False removes its object.

        Returns
        -------
        events : iterator of Event
            In order of time.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> events = stream.replay([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "b"], time=[0, 0, 10], step=5)
        >>> [event.kind for event in events]
        ['formed', 'dispersed']
        """
        check_duration(step, "step")
        if time is None:
            raise ValueError("replay needs the time of each row.")
        return self._play(self._keeper.turns.call(self._plan_replay, positions, ids, time, step, active))

    def _plan_replay(self, positions: Any, ids: Any, time: Any, step: Any, active: Any) -> Iterator[Call]:
        table = self._read(positions, ids, time, active, None)
        window = Settings.of(self._keeper.parameters, table.schema).window
        # In a step longer than the window, rows would be late on arrival.
        length = min(measure_duration(step, "step", table.schema.time_kind or NAIVE), window)
        if length <= 0:
            raise ValueError("step is shorter than a microsecond.")
        self._keeper.ready(self.n_jobs, table.schema)
        if len(table.reports.times) == 0:
            self._keeper.apply(table, self.n_jobs)
            return iter(())
        if table.n_unnamed:  # its rows have their numbers now, whatever comes before they are played
            self._keeper.apply(Call(self._keeper.schema, n_unnamed=table.n_unnamed), self.n_jobs)
        return cut_into_steps(table, length, window, lambda: self._ask(lambda state: state.next_due), self.__len__)

    def _play(self, calls: Iterator[Call]) -> Iterator[Event]:
        """Events are taken one at a time, so that the stream keeps all that the user has not had."""
        keeper = self._keeper
        for call in itertools.chain([None], calls):
            yield from keeper.change(self._play_step, (call,), only_one=True)
            while keeper.outbox:
                yield from keeper.change(self._play_step, (None,), only_one=True)

    def _play_step(self, call: Call | None) -> None:
        if call is not None:
            call = call._replace(schema=check_still_fits(self._keeper.schema, call.schema))
            self._keeper.apply(call, self.n_jobs, is_given=False)

    def _read(self, *arguments: Any) -> Call:
        window = self._keeper.window
        return self._intake.read(self._keeper.schema, 0 if window is None else window.n_unnamed, *arguments)

    def _warn_if_long(self, call: Call) -> None:
        """Wrong clocks also spread the times of a batch. But most of those agree, unless the batch is small."""
        times = call.reports.times
        if self.window is None or len(times) < (ROWS_TO_WARN_AT_FIRST if self.clock is None else ROWS_TO_WARN):
            return
        window = Settings.of(self._keeper.parameters, call.schema).window
        if times.max() - times.min() > MANY_WINDOWS * window:
            median = np.partition(times, len(times) // 2)[len(times) // 2]
            if np.count_nonzero(np.abs(times - median) < window) < SHARE_THAT_AGREES * len(times):
                message = "These reports span many windows, so most are skipped as late. To play a table, use replay()."
                warnings.warn(message, stacklevel=5)

    # Queries

    def _ask(self, query: Callable[[Window], T]) -> T:
        return self._keeper.turns.call(lambda: query(self._keeper.ready(self.n_jobs)))

    def labels(self, ids: Any) -> Array:
        """Look up the clusters of some objects.

        Parameters
        ----------
        ids : array-like of shape (n_objects,)
            The objects to look up.

        Returns
        -------
        labels : ndarray of shape (n_objects,)
            The id of each object's cluster, or -1 if the object is noise or unknown.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> stream.labels(["a", "c", "unknown"]).tolist()
        [0, -1, -1]
        """
        return self._ask(lambda window: tables.read_labels(window, queries.find_slots(window, ids)))

    def members(self, cluster: int) -> Array:
        """List the objects in a cluster.

        Parameters
        ----------
        cluster : int
            The id of the cluster.

        Returns
        -------
        ids : ndarray of shape (n_members,)
            The ids of its objects, sorted. It is empty if there is no such cluster now.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> stream.members(0).tolist()
        ['a', 'b']
        """
        cluster = min(check_count(cluster, "cluster", least=0), 2**62)
        return self._ask(lambda window: queries.list_members(window, cluster))

    def snapshot(self) -> Array:
        """List the live objects.

        Returns
        -------
        objects : structured ndarray of shape (n_objects,)
            In order of arrival, with the fields ``id``, one for each coordinate, ``time``, ``label`` and ``core``.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> stream.snapshot()[["id", "y", "label"]].tolist()
        [('a', 0.0, 0), ('b', 1.0, 0), ('c', 9.0, -1)]
        """
        return self._ask(queries.list_objects)

    def clusters(self) -> Array:
        """List the clusters that exist now, whether or not they have been announced.

        Returns
        -------
        clusters : structured ndarray of shape (n_clusters,)
            What :func:`summarize` gives for the :meth:`snapshot`.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> stream.clusters()[["label", "size", "radius"]].tolist()
        [(0, 2, 0.5)]
        """
        return self._ask(queries.list_clusters)

    def alerts(self) -> Array:
        """List the clusters that have been announced, and whose end has not.

        These are the alerts that the events so far leave open, so they include the clusters in their `grace`.

        Returns
        -------
        alerts : structured ndarray of shape (n_alerts,)
            The fields are ``label``, ``size``, ``center_`` for each coordinate, ``since``, ``peak_size`` and ``until``.
            The last is when a cluster in its grace ended, and NaN or NaT for a live one.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> stream.alerts()[["label", "since", "peak_size"]].tolist()
        [(0, 0.0, 2)]
        """
        return self._ask(queries.list_alerts)

    def predict(self, points: Any) -> Array:
        """Find the cluster that each point lies in, without adding the point.

        Parameters
        ----------
        points : array-like or table of shape (n_points, n_features)
            Positions, like those of the reports.

        Returns
        -------
        labels : ndarray of shape (n_points,)
            The lowest id among the clusters that have a core object within `eps`, or -1 if there is none.

        Examples
        --------
        >>> from gridclust import ClusterStream
        >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
        >>> _ = stream.update([[0, 0], [0, 1], [9, 9]], ids=["a", "b", "c"], time=0)
        >>> stream.predict([[0.5, 0.5], [5, 5]]).tolist()
        [0, -1]
        """
        return self._ask(lambda window: queries.predict(window, self._intake.read_positions(window.schema, points)[0]))

    # Pickling

    def __getstate__(self) -> dict[str, Any]:
        keeper = self._keeper
        state = keeper.turns.call(lambda: {**save_window(keeper.mended()), "events": keeper.outbox.peek()})
        return stamp({"parameters": self._parameters(), **state})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = open_saved(state, MIGRATIONS)
        ClusterStream.__init__(self, **state["parameters"])
        keeper = self._keeper
        keeper.outbox.add(list(state["events"]))
        keeper.window = load_window(state, keeper.parameters, keeper.outbox)
        finish_open_call(keeper.window, state)
