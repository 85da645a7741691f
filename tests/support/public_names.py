"""Every public class, method and function, by its full name."""

import inspect

import gridclust
from gridclust import datasets, distributed, plot

CLASSES_AND_FUNCTIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (gridclust, datasets, distributed, plot)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
CLASSES = {name: value for name, value in CLASSES_AND_FUNCTIONS.items() if inspect.isclass(value)}
# Without those that are inherited from other packages, or that scikit-learn adds for its metadata routing.
METHODS = {
    f"{owner}.{name}": method
    for owner, cls in CLASSES.items()
    for name, method in inspect.getmembers(cls, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("gridclust")
}
EVERYTHING = {**CLASSES_AND_FUNCTIONS, **METHODS}
