import pytest
from saxpy.ops import reference


def test_scales_and_adds():
    assert reference(2.0, [1.0, 2.0], [10.0, 20.0]) == [12.0, 24.0]


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="shorter"):
        reference(2.0, [1.0, 2.0], [10.0])
