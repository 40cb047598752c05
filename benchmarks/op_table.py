"""The ops that 40 public PyTorch projects use most, each as one expression at an everyday size."""

SETUP = """
def leaf(*shape):
    return torch.randn(shape, requires_grad=True)

x, y, weight, bias = leaf(256, 1024), leaf(256, 1024), leaf(512, 1024), leaf(512)
positive, probability = (torch.rand(256, 1024) + 0.5).requires_grad_(), torch.rand(256, 1024).requires_grad_()
tokens, heads, images, signal = leaf(16, 128, 256), leaf(8, 4, 128, 32), leaf(16, 32, 32, 32), leaf(16, 64, 256)
row, vector, pieces = leaf(1024), leaf(262144), [leaf(3, 32, 32) for _ in range(64)]
constant, buffer, mask = torch.rand(256, 1024), torch.ones(256, 1024), torch.rand(256, 1024) < 0.5
labels, ids, picks = torch.randint(1024, (256,)), torch.randint(5000, (32, 64)), torch.randint(1024, (256, 64))
order, pixels = torch.randperm(256), torch.randint(256, (64, 3, 32, 32), dtype=torch.uint8)
array, numbers, chances = constant.numpy().copy(), torch.rand(64, 64).tolist(), constant[:64].softmax(1)
conv2d, conv1d, up = nn.Conv2d(32, 32, 3, padding=1), nn.Conv1d(64, 64, 3), nn.ConvTranspose2d(32, 16, 4, 2, 1)
norm2d, norm1d, layer_norm = nn.BatchNorm2d(32), nn.BatchNorm1d(1024), nn.LayerNorm(256)
group_norm, rms_norm, embedding = nn.GroupNorm(8, 32), nn.RMSNorm(256), nn.Embedding(5000, 128)
lstm, gru, cell = nn.LSTM(256, 128, batch_first=True), nn.GRU(256, 128, batch_first=True), nn.LSTMCell(1024, 256)
encoder = nn.TransformerEncoderLayer(256, 4, 512, batch_first=True)
trained = [leaf(*shape) for shape in [(256, 256), (256,)] * 8]
for parameter in trained:
    parameter.grad = torch.randn_like(parameter)
adam, adamw = torch.optim.Adam(trained), torch.optim.AdamW(trained)
sgd, rmsprop = torch.optim.SGD(trained, 0.01, 0.9), torch.optim.RMSprop(trained)
"""

FAMILIES = {
    "layers": """
        F.linear(x, weight, bias); conv2d(images); conv1d(signal); up(images); embedding(ids); norm2d(images)
        norm1d(x); layer_norm(tokens); group_norm(images); rms_norm(tokens); F.dropout(x, 0.1); lstm(tokens)
        gru(tokens); cell(x); encoder(tokens); F.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        F.max_pool2d(images, 2); F.avg_pool2d(images, 2); F.adaptive_avg_pool2d(images, 1); F.pad(images, (1, 1, 1, 1))
        F.pad(images, (1, 1, 1, 1), "reflect"); F.interpolate(images, scale_factor=2); F.pixel_shuffle(images, 2)
        F.interpolate(images, scale_factor=2, mode="bilinear"); F.normalize(x); F.one_hot(labels, 1024)
    """,
    "activations and losses": """
        F.relu(x); F.leaky_relu(x); x.tanh(); x.sigmoid(); F.gelu(x); F.silu(x); F.elu(x); F.softplus(x)
        x.softmax(1); x.log_softmax(1); images.softmax(1); F.cross_entropy(x, labels); F.nll_loss(x, labels)
        F.mse_loss(x, constant); F.l1_loss(x, constant); F.binary_cross_entropy(probability, constant)
        F.binary_cross_entropy_with_logits(x, constant)
    """,
    "pointwise": """
        x + y; x + row; x * y; x * 0.5; x - y; x / positive; -x; x.exp(); positive.log(); x.pow(2); positive.pow(1.5)
        positive.sqrt(); positive.rsqrt(); x.sin(); x.cos(); x.abs(); x.clamp(-1, 1); x.clamp(min=0); torch.max(x, y)
        x.eq(y); x > 0; x.isnan(); x.isinf(); torch.where(mask, x, y); x.masked_fill(mask, 0)
    """,
    "in place": """
        buffer.fill_(1); buffer.zero_(); buffer.copy_(constant); buffer.add_(constant, alpha=0.1); buffer.mul_(1.0)
        buffer.clamp_(-1, 1); buffer.masked_fill_(mask, 0); buffer.scatter_(1, picks, 1.0)
    """,
    "reductions": """
        x.sum(); x.sum(0); x.sum(1); x.mean(); x.mean(1); x.max(); x.max(1); x.max(0); x.min(); x.argmax(1); x.std()
        x.var(1); x.norm(); x.norm(dim=1); mask.any(); mask.all(1); mask.sum(); x.topk(5); x.sort(); x.cumsum(1)
        positive.cumprod(0); positive.prod(0); mask.nonzero(); torch.equal(x, x)
    """,
    "products": """
        x @ weight.T; tokens @ tokens.mT; torch.bmm(signal, signal.mT); x @ row; torch.dot(vector, vector)
        torch.einsum("bhid,bhjd->bhij", heads, heads)
    """,
    "copies and indexing": """
        torch.cat([x, y]); torch.cat([images, images], 1); torch.stack([x, y], 2); torch.stack(pieces); x.clone()
        x.T.contiguous(); images.permute(0, 2, 3, 1).contiguous(); row.repeat(256, 1); x.gather(1, picks); x[order]
        x[mask]; x.triu(); x.roll(3, 1); x.double(); x.long(); x.bool(); pixels.float(); mask.float(); x[:16].tolist()
    """,
    "creation": """
        torch.zeros(256, 1024); torch.ones(256, 1024); torch.full((256, 1024), 2.0); torch.zeros_like(x)
        torch.ones_like(x); torch.eye(512); torch.arange(100_000); torch.linspace(0, 1, 100_000); torch.tensor(array)
        torch.tensor(numbers); torch.randn(256, 1024); torch.rand(256, 1024); torch.randint(10, (256, 1024))
        torch.randperm(50_000); torch.multinomial(chances, 1); buffer.uniform_(-1, 1); buffer.normal_()
    """,
    "optimizers": """
        adam.step(); adamw.step(); sgd.step(); rmsprop.step(); nn.utils.clip_grad_norm_(trained, 1e9)
    """,
    "views": """
        x.view(-1, 32); x.reshape(32, -1); x.unsqueeze(1); x.squeeze(); images.flatten(1); x.transpose(0, 1); x.t()
        images.permute(0, 2, 3, 1); row.expand(256, -1); x.split(256, 1); x.chunk(2, 1); x[:, :512]; x[3]; x.detach()
        torch.from_numpy(array); constant.numpy(); x.to("cpu"); x.float(); x.size(0)
    """,
}


def expressions(family: str) -> list[str]:
    return [each.strip() for line in FAMILIES[family].strip().splitlines() for each in line.split(";")]
