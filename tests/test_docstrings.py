"""Every public name has a full numpydoc docstring, whose examples run."""

import doctest
import inspect
import re

import pytest
from matplotlib import pyplot

from public_names import EVERYTHING


def read_sections(docstring):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def read_entries(section):
    """For each name in a section, whether it has both a type and a description."""
    entries = {}
    for names, kind, description in re.findall(r"^(\S.*?)( : .+)?$(\n +\S)?", section, re.MULTILINE):
        entries.update({name.lstrip("*\\"): bool(kind and description) for name in names.split(", ")})
    return entries


def find_gaps(value):
    """What the docstring of a class or function lacks."""
    docstring = inspect.cleandoc(value.__doc__ or "")
    sections, signature = read_sections(docstring), inspect.signature(value)
    parameters = [name for name in signature.parameters if name != "self"]
    gaps = [] if ">>> " in sections.get("Examples", "") else ["Examples"]
    if not re.match(r".+\.\n\n", docstring):
        gaps.append("a summary of one line")

    is_tuple = hasattr(value, "_fields")  # its parameters are its attributes
    listed = read_entries(sections.get("Attributes" if is_tuple else "Parameters", ""))
    gaps += [f"parameter {name}" for name in parameters if not listed.get(name)]
    gaps += [f"{name} is no parameter" for name in listed if name not in parameters]

    if inspect.isclass(value):
        attributes = read_entries(sections.get("Attributes", ""))
        properties = [name for name in dir(value) if not name.startswith("_") and not callable(getattr(value, name))]
        expected = {*attributes, *properties} - {*parameters}
        gaps += [f"attribute {name}" for name in sorted(expected) if not attributes.get(name)]
        if not attributes:
            gaps.append("Attributes")
    elif not sections.keys() & {"Returns", "Yields"}:
        gaps.append("Returns")
    return gaps


@pytest.mark.parametrize("name", EVERYTHING)
def test_the_docstring_is_complete(name):
    assert find_gaps(EVERYTHING[name]) == []


def test_gaps_are_found():
    def function(a, b, c, d):
        """Do something.

        Parameters
        ----------
        a : int
            Described.
        b : int
        c
            Without a type.
        e : int
            Gone.
        """

    class Class:
        size = property(len)

    lacking = ["Examples", "parameter b", "parameter c", "parameter d", "e is no parameter", "Returns"]
    assert find_gaps(function) == lacking
    assert find_gaps(Class) == ["Examples", "a summary of one line", "attribute size", "Attributes"]


@pytest.mark.parametrize("name", EVERYTHING)
def test_the_examples_run(name, tmp_path, monkeypatch):
    """Each starts with no names and no files."""
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(EVERYTHING[name]) or "", {}, name, None, 0)
    failed, _ = doctest.DocTestRunner(verbose=False).run(examples)
    pyplot.close("all")
    assert not failed
