"""Keeping a stream's window whole: one call at a time, all or nothing, and no event lost."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .._core.common.locking import Turns
from .._core.stream.batch import Batch
from .._core.stream.outbox import Outbox
from .._core.stream.shortcut import Shortcut
from .._core.stream.window import Window
from .events import Event
from .intake import Call, read_plain_time
from .saving import load_window, save_window
from .settings import Parameters, Schema, Settings


class Keeper:
    """A window commits its own calls (src/_core/stream/window.pyx), and is only ever replaced by one assignment.

    So there are two things left to do: to mend a window whose last call raised, and to get the events to the user.
    """

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, self.outbox, self.turns = parameters, Outbox(), Turns(False)
        self.window: Window | None = None  # until a call needs one
        self.shortcut: Shortcut | None = None

    def change(self, work: Callable[..., object], arguments: tuple[Any, ...], only_one: bool = False) -> list[Event]:
        """Do the work in turn, and return the waiting events. If they do not reach the caller, they go on waiting."""
        events: list[Event] = []
        try:
            self.turns.call(self._work_and_hand_over, work, arguments, events, only_one)
            return events
        except BaseException:
            self.outbox.take_back(events)
            raise

    def _work_and_hand_over(
        self, work: Callable[..., object], arguments: tuple[Any, ...], events: list[Event], only_one: bool
    ) -> None:
        work(*arguments)
        window = self.window
        if window is not None and window.is_sparse:  # give back the room of the objects that have left
            self._rebuild()
        self.outbox.hand_over(events, only_one)

    # The rest needs the turn.

    def mended(self) -> Window | None:
        """The window as of its last whole call, or None if there has been none."""
        if self.window is not None and self.window.is_in_call:
            self.window.roll_back()
            self._rebuild()
        return self.window

    @property
    def schema(self) -> Schema:
        return Schema() if self.window is None else self.window.schema

    def ready(self, n_jobs: Any, schema: Schema | None = None) -> Window:
        """The window, made to suit the schema if it has had no rows. That can refuse the parameters."""
        window = self.mended()
        if window is None or window.schema.id_kind is None:
            settings = Settings.of(self.parameters, schema or self.schema)
            if window is None or window.settings != settings:
                window = self._rebuild(settings)
        window.engine.route.n_jobs = n_jobs
        return window

    def apply(self, call: Call, n_jobs: Any, is_given: bool = True) -> None:
        window = self.ready(n_jobs, call.schema)
        window.update(Batch(*call.reports), call.now, is_given, call.schema, call.n_invalid, call.n_unnamed)

    def try_shortcut(self, n_jobs: Any, arguments: tuple[Any, ...]) -> bool:
        """Make a plain call to `update`, or return False."""
        window, shortcut = self.window, self.shortcut
        if window is None:
            return False
        if shortcut is None or shortcut.schema is not window.schema:
            shortcut = self.shortcut = Shortcut(window, partial(read_plain_time, window.schema))
        window.engine.route.n_jobs = n_jobs
        return shortcut.update(*arguments)

    def _rebuild(self, settings: Settings | None = None) -> Window:
        self.shortcut = None
        window = self.window = load_window(save_window(self.window), self.parameters, self.outbox, settings)
        return window
