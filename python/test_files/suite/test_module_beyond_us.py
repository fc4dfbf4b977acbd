import cupy


def test_skipped_with_its_module():
    assert cupy
