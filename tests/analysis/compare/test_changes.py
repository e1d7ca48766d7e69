import pytest

from npu_tui.analysis.compare.changes import explain
from npu_tui.service.assess.measure import measure
from tests.verdict.kernels import kernel, rows


def changes(soc):
    """From 400 blocks of 10 us to 40 of 80 us, on 40 cores."""
    waves = kernel(rows(times=[10] * 400, MTE2=50), task_us=100, soc=soc)
    found = explain(measure(waves), measure(kernel(rows(times=[80] * 40, MTE2=50), soc=soc)))
    cores = {each.name: (each.base, each.new) for each in found.cores}
    return cores, next(each for each in found.pipes if each.pipe == "MTE2")


def test_blocks_that_run_in_waves_add_up_to_a_cores_time():
    cores, loads = changes("910B3")
    assert (loads.time.base, loads.time.new) == pytest.approx((50, 40))
    assert cores == {
        "working vector cores": (40, 40),
        "longest vector block": (10, None),
        "longest vector core": (None, 80),
    }


@pytest.mark.parametrize("soc", ["a2", None])
def test_blocks_are_not_taken_for_cores_where_the_chip_is_unknown(soc):
    cores, loads = changes(soc)
    assert cores["working vector cores"] == (None, 40)
    assert (loads.time.base, loads.time.new) == (None, pytest.approx(40))
    assert loads.busy_pct.base == pytest.approx(50)
