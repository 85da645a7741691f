"""Prints what the installed gridclust requires with these extras, less gridclust itself."""

import sys
from importlib.metadata import requires

from packaging.requirements import Requirement


def list_requirements(extras):
    for requirement in map(Requirement, requires("gridclust")):
        if requirement.marker is None or any(requirement.marker.evaluate({"extra": extra}) for extra in extras):
            if requirement.name == "gridclust":
                yield from list_requirements(requirement.extras)
            else:
                requirement.marker = None
                yield str(requirement)


print(*sorted(set(list_requirements(sys.argv[1:]))))
