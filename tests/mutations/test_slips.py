"""The list of slips keeps up with the kernels and the tests."""

import pytest

from slips import ROOT, SLIPS


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_still_applies(name):
    slip = SLIPS[name]
    assert slip.apply() != (ROOT / slip.path).read_text("utf-8")
    assert all((ROOT / test).exists() for test in slip.tests if test.startswith("tests/"))
