"""A test program in the explorer. Its launches are synthetic."""

from tests.analysis.test_benchmark import FLUSH, RANDOM, capture_of, op, own
from tests.ui.driving import exploring

LAUNCHES = RANDOM + op("SoftmaxV2", 9, call="Softmax") * 5 + (FLUSH + own("softmax_kernel", 6)) * 10


async def test_it_opens_on_the_kernel_under_test_and_h_counts_the_harness(tmp_path):
    capture_of(tmp_path, LAUNCHES)
    async with exploring(tmp_path) as user:
        await user.sees("Set aside: 16 launches")
        assert (user.explorer.view.ID, user.explorer.subject.kernel.name) == ("budget", "softmax_kernel")
        await user.press("K")
        await user.sees("cache flush")
        await user.press("H")
        await user.until(lambda: user.explorer.view.ID == "model")
        assert not user.explorer.subject.capture.tested
        await user.press("H")
        await user.sees("Set aside: 16 launches")


async def test_compare_takes_the_reference_operator(tmp_path):
    capture_of(tmp_path, LAUNCHES)
    async with exploring(tmp_path) as user:
        await user.sees("takes 9.00 us")
        await user.press("6")
        await user.sees("1.50x faster")
        await user.press("R")
        await user.sees("1.50x faster")
