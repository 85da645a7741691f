"""Every public call."""

from ..benchmarks.calls import CALLS, FORMS, SIZES, City
from .measure import best, chosen, header, ms, row, timed


def _time(city, call):
    try:
        prepared = city.prepare(call)
    except NotImplementedError:
        return None
    return timed(prepared)[0] if len(city.ids) > 10**6 else best(prepared, 0.05)[0]


def every_call():
    """Geographic frames on all cores at each size; then, at 1M rows, the other forms and one thread."""
    cities = [City(n, FORMS[-1], -1) for n in SIZES] + [City(10**6, form, -1) for form in FORMS[:-1]]
    header("call (ms)", *[f"{n:,}" for n in SIZES], *[f"1M {form}" for form in FORMS[:-1]], "1M, 1 thread")
    cities.append(City(10**6, FORMS[-1], 1))
    for call in chosen(CALLS):
        row(f"`{call}`", *[ms(seconds) if (seconds := _time(city, call)) else "" for city in cities])
