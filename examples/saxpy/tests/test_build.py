import pytest
from saxpy import build, ops


def test_the_library_holds_code_for_each_target():
    for target in build.targets():
        assert f"amdgcn-amd-amdhsa--{target}".encode() in build.compiled()


@pytest.mark.parametrize(("size", "expected"), [(1, 1), (256, 1), (257, 2)])
def test_the_grid_covers_the_vector(size, expected):
    assert ops.blocks(size) == expected
