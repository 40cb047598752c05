"""The functions of `nn.functional`."""

from tests.support.samples.sample import sample

PROBABILITY = (0.1, 0.9)

CONVOLUTION = [
    sample("F.conv_tbc(x, y, z), F.conv_tbc(x, y, z, 2)", (5, 2, 3), (2, 3, 4), (4,)),
    sample("F.pdist(x), F.pdist(x, 1), F.pdist(x, 3.5), F.pdist(x, float('inf')), F.pdist(x[:1])", (4, 3)),
    sample("F.linear_cross_entropy(x, y, torch.tensor([2, 0]), linear_bias=z)", (2, 4), (3, 4), (3,)),
    sample("F.conv1d(x, y, z, 2, 3, 2)", (2, 2, 7), (3, 2, 3), (3,)),
    sample("F.conv1d(x, y, padding='same'), F.conv1d(x, y, padding='valid')", (2, 6), (2, 2, 3)),
    sample("F.conv2d(x, y, z, (2, 1), (1, 2), (1, 2), 2)", (1, 4, 5, 4), (2, 2, 3, 2), (2,)),
    sample("F.conv2d(x, y, z, padding=1, groups=3)", (2, 3, 3, 4), (3, 1, 3, 3), (3,)),
    sample("F.conv2d(x, y, z), F.conv2d(x, y, stride=2)", (2, 3, 3, 2), (2, 3, 1, 1), (2,)),
    sample("F.conv2d(x, y, z)", (0, 2, 3, 3), (2, 2, 2, 2), (2,)),
    sample("F.conv3d(x, y, z, (1, 2, 1), 1)", (1, 2, 2, 3, 2), (2, 2, 2, 2, 3), (2,)),
    sample("F.conv_transpose1d(x, y, z, 3, 1, 2, 2, 2)", (2, 4, 3), (4, 1, 3), (2,)),
    sample("F.conv_transpose1d(x, y, output_padding=1, dilation=2)", (2, 3), (2, 2, 2)),
    sample("F.conv_transpose2d(x, y, z, 2, 1)", (1, 2, 2, 3), (2, 2, 4, 4), (2,)),
    sample("F.conv_transpose3d(x, y, z, (2, 1, 1), (0, 1, 0), (1, 0, 0))", (1, 2, 2, 3, 1), (2, 1, 2, 2, 2), (1,)),
    sample("F.unfold(x, (2, 3), (2, 1), 1, 2), F.unfold(x[0], 2)", (2, 2, 4, 4)),
    sample("F.fold(x, (3, 4), 2), F.fold(x[0], (4, 2), 2, 1, 1, 2)", (2, 8, 6)),
    sample("F.pad(x, (1, 2)), F.pad(x, (-1, 1, 2, -1), value=3.0), F.pad(x, (0, 0, 0, 0, 1, 0))", (2, 3, 3)),
    *(
        sample(f"F.pad(x, (2, 1, 0, 2), '{m}'), F.pad(x[0], (-1, 2), '{m}')", (1, 2, 3, 4))
        for m in ("reflect", "replicate", "circular")
    ),
]

POOLING = [
    sample("*F.max_pool1d_with_indices(x, 2), *F.adaptive_max_pool1d_with_indices(x, 3)", (2, 2, 7)),
    sample("*F.max_pool2d_with_indices(x, 2), *F.adaptive_max_pool2d_with_indices(x, 2)", (2, 3, 4)),
    sample("*F.max_pool3d_with_indices(x, 2), *F.adaptive_max_pool3d_with_indices(x, 2)", (1, 2, 3, 4)),
    sample("F.fractional_max_pool2d(x, 2, (3, 2), _random_samples=x.new_full((1, 2, 2), 0.3))", (1, 2, 6, 4)),
    sample(
        "F.fractional_max_pool2d_with_indices(x, 2, None, (0.5, 0.5), _random_samples=x.new_full((1, 1, 2), 0.7))",
        (1, 6, 4),
    ),
    sample("F.fractional_max_pool3d(x, 2, 2, _random_samples=x.new_full((1, 1, 3), 0.3))", (1, 4, 4, 4)),
    sample("F.fractional_max_pool3d_with_indices(x, 1, 2, _random_samples=x.new_full((1, 1, 3), 0.3))", (1, 3, 3, 3)),
    sample("F.max_pool1d(x, 2), *F.max_pool1d(x, 3, 2, 1, 2, True, True)", (2, 2, 8)),
    sample(
        "F.max_pool2d(x, 2), *F.max_pool2d(x[0], (3, 2), 2, (1, 0), ceil_mode=True, return_indices=True)", (1, 2, 4, 5)
    ),
    sample("F.max_pool3d(x, 2, 1, 1, return_indices=True)", (1, 2, 2, 3, 2)),
    sample("F.avg_pool1d(x, 3, 2, 1, True), F.avg_pool1d(x, 3, 2, 1, True, False)", (2, 2, 6)),
    sample("F.avg_pool2d(x, 2), F.avg_pool2d(x[0], (3, 2), 1, 1, divisor_override=5)", (1, 2, 4, 5)),
    sample("F.avg_pool2d(x, 4, 3, 2, True), F.avg_pool2d(x, (4, 5), 1, 2, count_include_pad=False)", (1, 2, 5, 6)),
    sample("F.avg_pool3d(x, 2, 2, 1, count_include_pad=False)", (1, 2, 2, 3, 2)),
    sample(
        "F.max_pool2d(x, 2), F.avg_pool2d(x, 2), F.adaptive_avg_pool2d(x, 3), F.adaptive_max_pool2d(x, 3)", (0, 2, 4, 5)
    ),
    sample(
        "F.lp_pool1d(x[0], 2, 3, 2, True), F.lp_pool2d(x.abs(), 1.5, (2, 3), 1), F.lp_pool3d(x, 4, 2)", (1, 2, 3, 4)
    ),
    sample("F.adaptive_avg_pool1d(x, 3), F.adaptive_avg_pool1d(x, 11), *F.adaptive_max_pool1d(x, 5, True)", (2, 7)),
    sample(
        "F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (2, None)), F.adaptive_avg_pool2d(x, 3)", (1, 2, 4, 5)
    ),
    sample(
        "F.adaptive_max_pool2d(x, 1), *F.adaptive_max_pool2d(x, 3, True), *F.adaptive_max_pool2d(x, 2, True)",
        (1, 2, 4, 5),
    ),
    sample("F.adaptive_avg_pool3d(x, (2, 3, 1)), *F.adaptive_max_pool3d(x, (2, 3, 1), True)", (1, 1, 3, 5, 2)),
]

LAYERS = [
    *(sample("F.linear(x, y, z), F.linear(x, y)", shape, (2, 3), (2,)) for shape in [(4, 3), (3,), (2, 2, 3), (0, 3)]),
    sample("F.relu(x), F.relu6(x * 4), F.hardtanh(x, -0.5, 1), F.leaky_relu(x, 0.2), F.sigmoid(x), F.tanh(x)", (3, 4)),
    sample("F.relu(x + 0, True), F.relu6(x * 4, True), F.leaky_relu(x + 0, 0.2, True)", (3, 4)),
    sample("F.softmax(x, 0), F.log_softmax(x, dim=1)", (3, 4)),
    *(
        sample("F.batch_norm(x, None, None, y, z, True)", shape, (2,), (2,))
        for shape in [(4, 2), (2, 2, 3), (2, 2, 2, 2)]
    ),
    sample("F.batch_norm(x, x.new_full((2,), 0.3), x.new_full((2,), 2.0), y, z)", (2, 2, 3), (2,), (2,)),
    sample("F.batch_norm(x, None, None, training=True)", (3, 2, 2)),
    sample(
        "F.dropout(x.contiguous(), 0.4), F.dropout1d(x[0], 0.5), F.dropout2d(x, 0.5), F.dropout3d(x, 0.5), F.dropout(x, 1)",
        (2, 4, 2, 2),
    ),
]

LOSSES = [
    each
    for reduction in ("reduction='mean'", "reduction='sum'", "reduction='none'")
    for each in (
        sample(f"F.mse_loss(x, y, {reduction})", (2, 3), (2, 3)),
        sample(
            f"F.nll_loss(x, T([2, 0, -100]), x.new_tensor([1, 2, 3]), {reduction}), F.nll_loss(x[0], T(1), {reduction})",
            (3, 3),
        ),
        sample(f"F.cross_entropy(x, T([[0, 2], [1, 1]]), {reduction})", (2, 3, 2)),
        sample(
            f"F.cross_entropy(x, T([2, 1, 0]), x.new_tensor([1, 2, 3]), ignore_index=1, label_smoothing=0.2, {reduction})",
            (3, 3),
        ),
        sample(
            f"F.cross_entropy(x, y, x.new_tensor([1, 2, 3]), label_smoothing=0.1, {reduction})",
            (2, 3, 2),
            (2, 3, 2),
            domain=((-2, 2), PROBABILITY),
        ),
        sample(
            f"F.binary_cross_entropy(x, y, x.new_tensor([1, 2, 3]), {reduction})", (2, 3), (2, 3), domain=PROBABILITY
        ),
        sample(f"F.binary_cross_entropy_with_logits(x, y, {reduction})", (2, 3), (2, 3), domain=((-3, 3), PROBABILITY)),
        sample(
            f"F.binary_cross_entropy_with_logits(x, y, x.new_tensor([[1], [2]]), pos_weight=x.new_tensor([1, 2, 3]), {reduction})",
            (2, 3),
            (2, 3),
            domain=((-3, 3), PROBABILITY),
        ),
    )
]

SAMPLES = [*CONVOLUTION, *POOLING, *LAYERS, *LOSSES]
