"""Calls that are all or nothing, and that take turns between threads.

A call that changes an estimator builds the new state beside the old one, in a `draft`, and ends with `commit`. That is
one assignment, so neither Ctrl-C nor a lack of memory can cut it in two. A call that only reads may fill a cache, but
also in one assignment.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Generic, TypeVar, cast

from .._base.storage import Migrations, Saved, open_saved, stamp
from .._core.common.locking import Turns
from .fitted import GridEstimator

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
Self = TypeVar("Self", bound="WholeCallEstimator")


def takes_turns(method: Method) -> Method:
    """Let one thread at a time into the methods of an object that are marked so. They may call each other."""

    @wraps(method)
    def locked(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        # Made on first use, since unpickling and some subclasses skip __init__.
        return self.__dict__.setdefault("_turns", Turns(True)).call(method, self, *arguments, **keywords)

    return cast(Method, locked)


class lazy_attribute(Generic[T]):
    """Like functools.cached_property, but computed and stored in one turn, and forgotten by the next commit."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.__doc__, name = compute.__doc__, compute.__name__

        @takes_turns
        def get(estimator: Any) -> T:
            if name not in estimator.__dict__:
                estimator.__dict__[name] = compute(estimator)
            return estimator.__dict__[name]

        self._get = get

    def __get__(self, estimator: Any, owner: type | None = None) -> T:
        return cast(T, self) if estimator is None else self._get(estimator)


class WholeCallEstimator(GridEstimator):
    """Its fitted state is one `_model`, which pickles as the plain values of its `save`."""

    _lazy_attributes: tuple[str, ...] = ()
    _migrations: ClassVar[Migrations] = {}  # of those values

    def _load_model(self, saved: Saved) -> Any:
        raise NotImplementedError

    def _draft(self: Self, model: Any) -> Self:
        """A shallow copy with another model, and without what was read from the old one."""
        draft = object.__new__(type(self))
        draft.__dict__ = {**self.__dict__, "_model": model}
        for name in self._lazy_attributes:
            draft.__dict__.pop(name, None)
        return draft

    def _commit(self: Self, draft: Self) -> Self:
        self.__dict__ = draft.__dict__
        return self

    @takes_turns
    def set_params(self: Self, **params: Any) -> Self:
        """Set the parameters of this estimator.

        Parameters
        ----------
        **params : dict
            The new values, by the names that the constructor takes.

        Returns
        -------
        self : estimator
            This estimator.

        Examples
        --------
        >>> from gridclust import DBSCAN
        >>> DBSCAN().set_params(eps=2)
        DBSCAN(eps=2)
        """
        return super().set_params(**params)

    @takes_turns
    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name != "_turns"}
        if "_model" in state:
            state["_model"] = stamp(self._model.save())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_model" in state:
            state = {**state, "_model": self._load_model(open_saved(state["_model"], self._migrations))}
        super().__setstate__(state)
