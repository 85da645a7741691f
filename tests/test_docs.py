"""The code in the docs runs as pasted, and prints what they say."""

import io
import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from matplotlib import pyplot

from public_names import CLASSES_AND_FUNCTIONS

ROOT = Path(__file__).parent.parent
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


def run_block(block, names, output=""):
    """A comment after a print is the whole of what that line prints; in a loop, on one of its turns.

    `output`, if there is any, is what the whole block prints.
    """
    printed, everything = defaultdict(list), io.StringIO()

    def record(*values, **options):
        print(*values, **options, file=(text := io.StringIO()))
        printed[sys._getframe(1).f_lineno].append(text.getvalue().removesuffix("\n"))
        everything.write(text.getvalue())

    names["print"] = record
    exec(block, names)
    for number, line in enumerate(block.splitlines(), 1):
        if comment := re.search(r"print\(.*\)  # (.*)", line):
            assert comment[1] in printed[number], line
    if output:
        assert everything.getvalue() == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    """A page's blocks run in order, and start with no names and no files. They save the pictures that it shows."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block, output in re.findall(r"```python\n(.*?)```(?:\s+```text\n(.*?)```)?", text, re.DOTALL):
        run_block(block, names, output)
    pyplot.close("all")
    if page.name == "tutorial.md":
        assert {path.name for path in tmp_path.glob("*.png")} == set(re.findall(r"\]\(images/(.+)\)", text))


@pytest.mark.parametrize("block", ["print(10)  # 0", "print(0)\nprint(1)  # 0", "print(0)\nif 0: print(0)  # 0"])
def test_a_wrong_comment_fails(block):
    with pytest.raises(AssertionError):
        run_block(block, {})


def test_a_wrong_output_fails():
    with pytest.raises(AssertionError):
        run_block("print(0)\nprint(1)", {}, "0\n")


def test_the_reference_links_each_public_name_to_its_source():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    links = dict(re.findall(r"\[`([\w.]+)`\]\(\.\./(src/.+?)\)", text))
    assert {f"gridclust.{name}" for name in links} == set(CLASSES_AND_FUNCTIONS)
    for name, path in links.items():
        assert re.search(rf"^(class|def) {name.split('.')[-1]}\b", (ROOT / path).read_text("utf-8"), re.MULTILINE), name
