"""Ops over lists of tensors."""

import pytest

import rushlight


def test_in_place_forms_write_each_tensor_and_return_the_list():
    averages = [rushlight.zeros(2), rushlight.ones(())]
    assert rushlight._foreach_lerp_(averages, [rushlight.tensor([4.0, 8.0]), rushlight.tensor(5.0)], 0.25) is averages
    assert [each.tolist() for each in averages] == [[1, 2], 2]


@pytest.mark.parametrize(
    ("operands", "error", "message"), [([1], RuntimeError, "2 and 1 items"), ([1, None], TypeError, "None")]
)
def test_a_bad_list_changes_nothing(operands, error, message):
    tensors = [rushlight.zeros(()), rushlight.zeros(())]
    with pytest.raises(error, match=message):
        rushlight._foreach_add_(tensors, operands)
    assert tensors == [0, 0]
