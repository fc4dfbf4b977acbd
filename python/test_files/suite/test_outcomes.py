"""A test's name starts with the outcome that it has under --warpcheck."""

import ctypes
import os
import unittest
import warnings

import pytest
import torch
from kernels import extension, twice


@pytest.fixture
def x():
    return torch.ones(4, device="cuda")


@pytest.fixture(scope="module")
def beyond_us():
    extension.lacking()


@pytest.fixture
def racy_teardown(x):
    yield
    extension.last(x, 1)


def test_passed_first(x, record_property):
    record_property("size", x.shape)
    warnings.warn("from the test", stacklevel=1)


def test_failed_overrun_that_nothing_looks_at(x):
    twice(x, more=1)


def test_failed_race_although_the_test_catches_everything(x):
    try:
        extension.last(x, 1)
        x.tolist()
    except BaseException:
        pass


def test_failed_unwritten_element(x):
    assert twice(x, more=-1).sum() != 0  # uses


def test_failed_computed_from_unwritten(x):
    twice(torch.empty_like(x)).cpu().numpy()


def test_failed_stream(x):
    with torch.cuda.stream(torch.cuda.Stream()):
        y = twice(x)
    y.add_(1)


def test_failed_by_its_own_assertion(x):
    torch.testing.assert_close(twice(x), x, msg="CUDA differs from the CPU")


def test_failed_host_read_of_device_memory(x):
    print("before the crash")
    extension.first(x)


def test_failed_segfault():
    ctypes.string_at(8)  # segfault


def test_failed_exit():
    os._exit(0)


def test_passed_after_the_crashes(x):
    assert twice(x).tolist() == [2] * 4


def test_passed_with_a_warning(x):
    extension.last(x, 0)


def test_passed_with_a_comment(x):
    extension.excused(x)


def test_error_in_teardown(racy_teardown):
    pass


@pytest.mark.xfail(strict=True)
def test_skipped_as_an_expected_failure(x):
    twice(x, more=1)


def test_skipped_graph():
    with pytest.raises(Exception, match="never"):
        torch.cuda.CUDAGraph()


def test_skipped_other_processes():
    torch.multiprocessing.spawn(print)


def test_skipped_other_library():
    import cupy  # noqa: F401


@pytest.mark.parametrize("turn", [1, 2])
def test_skipped_function_in_a_fixture(beyond_us, turn):
    pass


def test_skipped_large_tensor():
    torch.randn(1 << 33, device="cuda")


def test_skipped_large_product():
    square = torch.zeros(1, device="cuda").expand(1 << 13, 1 << 13)[:1024]
    square @ square.T[:, :1].expand(-1, 4096)


def test_skipped_long_launch():
    twice(torch.ones(1 << 20, device="cuda"), turns=1000)


class Case(unittest.TestCase):
    def test_skipped_in_unittest(self):
        torch.cuda.CUDAGraph()

    def test_failed_in_unittest(self):
        twice(torch.ones(4, device="cuda"), more=1).tolist()
