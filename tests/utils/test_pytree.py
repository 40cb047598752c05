"""Taking nested containers apart and putting them together."""

import collections

import rushlight as torch
from rushlight.utils._pytree import tree_map


def test_named_tuples_and_the_results_of_ops_keep_their_classes():
    Pair = collections.namedtuple("Pair", "best count")
    result = tree_map(lambda leaf: leaf + 1, Pair(torch.tensor([3, 7]).max(0), 2))
    assert (result.best.values.item(), result.best.indices.item(), result.count) == (8, 2, 3)
