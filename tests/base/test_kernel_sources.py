"""What the kernels' sources must keep clear of."""

import re
from pathlib import Path

KERNELS = Path(__file__).parents[2] / "src" / "_core"


def test_no_kernel_has_a_list_comprehension():
    """Cython 3.3 releases the item twice if there is no memory to append it, which later crashes the interpreter."""
    files = [path for path in KERNELS.rglob("*") if path.suffix in (".pyx", ".pxd", ".pxi")]
    assert len(files) > 50
    found = [path.name for path in files if re.search(r"\[.+ for [\w, ]+ in .+\]", path.read_text(encoding="utf-8"))]
    assert found == []
