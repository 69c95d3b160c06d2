import pytest
from saxpy import ops

pytestmark = pytest.mark.require_rocm


@pytest.mark.parametrize("size", [1, 255, 100_000])
def test_the_kernel_agrees_with_the_reference(size):
    x, y = [float(i % 100) for i in range(size)], [1.0] * size
    assert ops.on_gpu(2.0, x, y) == ops.reference(2.0, x, y)
