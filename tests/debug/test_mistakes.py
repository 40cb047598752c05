"""Each planted mistake gives one finding, at its line."""

import pytest

from tests.debug.programs import cases, explained, marked

CUTS = [
    "h.detach()", "h.data", "h.clone().detach_()", "torch.tensor(h)", "torch.tensor(h.tolist())", "Variable(h)",
    "torch.from_numpy(np.tanh(h.detach().numpy()))", "torch.FloatTensor(h.data.numpy() * 2)", "(h > 0).float()",
    "h.long().float()", "torch.ones_like(h) * math.exp(h.mean().item())",
    "torch.tensor([each for each in h.flatten()]).view(h.shape)", "torch.full(h.shape, float(h.mean()))",
    "h.detach().requires_grad_()", "F.one_hot(h.argmax(-1), 4).float()", "F.one_hot(h.max(-1)[1], 4).float()",
    "torch.where((h > 0) & (h < 1), 1.0, 0.0)", "torch.distributions.Normal(h, 1).sample()", "nn.Parameter(h)",
]  # fmt: skip
ZEROS = ["h.round()", "h.sign()", "torch.floor(h * 4) / 4", "F.relu(h - 100)", "(h - 100).relu_()"]
ZEROS += ["torch.normal(h, 1.0)", "h.unsqueeze(-1).softmax(-1).squeeze(-1)", "(h + 1e3).sigmoid()"]
NON_FINITE = ["(h - 9).log()", "(h * 0).sqrt()", "(h + 200).exp()", "h / (h - h)", "torch.where(h > 0, h.sqrt(), h)"]
BODIES = {
    "mlp": "nn.Linear(4, 4), lambda body: body(x)",
    "conv": "nn.Sequential(nn.Conv1d(1, 2, 1), nn.BatchNorm1d(2)), lambda body: body(x[:, None]).mean(1)",
    "lstm": "nn.LSTM(4, 4), lambda body: body(x)[0]",
    "attention": "nn.TransformerEncoderLayer(4, 2, 8), lambda body: body(x)",
}
PLANTED = """
body, run = {body}
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = body, nn.Linear(4, 1)
    def forward(self, log):
        h = run(self.body)
        log.append((h.detach().std(), h.abs().max().item()))
        h = {slip}  # !
        return self.head(h)
model = Model()
train(lambda: F.mse_loss(model([]), y), model, steps=2)
"""


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize(
    ("kind", "slip"),
    [("cut", s) for s in CUTS] + [("zero-gradient", s) for s in ZEROS] + [("non-finite", s) for s in NON_FINITE],
)
def test_slip_in_each_kind_of_model(kind, slip, body, tmp_path):
    report, lines, error = explained(PLANTED.format(body=BODIES[body], slip=slip), tmp_path)
    assert error is None
    [finding] = report.findings
    assert (finding.kind, [finding.line.number]) == (kind, marked(lines, "# !"))
    assert any(name.startswith("model.body.") for name in finding.parameters)
    assert kind == "non-finite" or not any("head" in name for name in finding.parameters)


# A title gives the kind, a parameter that must be named, and whether the program raises.
MISTAKES = cases("""
== cut net.0.weight: no_grad
def loss():
    with torch.no_grad():  # !
        h = first(x)  # +
    return last(h).sum()
train(loss)
== cut net.0.weight: decorator
@torch.no_grad()  # !
def features():
    return first(x)  # +
train(lambda: last(features()).sum())
== cut net.2.bias raises: the whole loss
def loss():
    out = net(x)
    print(out.mean().item())
    value = ((out - y) ** 2).mean().item()  # !
    return torch.tensor(value)
train(loss)
== cut net.2.bias: patched with requires_grad
def loss():
    guess = (net(x) > 0).float()  # !
    value = F.mse_loss(guess, y)
    value.requires_grad = True
    return value
train(loss)
== cut net.0.bias: through helpers and lists
def to_numpy(t):
    return t.detach().cpu().numpy()  # !
def back(rows):
    return torch.as_tensor(np.stack(rows))
def loss():
    h = first(x)
    seen = h.detach().numpy().mean()
    rows = []
    for row in h:
        rows.append(to_numpy(row) * 2)
    also_seen = h.sum().item()
    return last(back(rows)).sum()
train(loss)
== cut net.0.bias raises: kept on an object
class Agent:
    def act(self):
        self.scores = [net(row).item() for row in x]  # !
    def loss(self):
        return torch.tensor(self.scores).sum()
agent = Agent()
agent.act()
train(lambda: agent.loss())
== cut net.0.bias: a long statement
train(lambda: last(
    first(x)
    .detach()  # !
    .tanh()
).sum())
== cut net.0.bias: through a buffer
def loss():
    rows = torch.zeros(8, 4)
    for i in range(8):
        rows[i] = first(x[i]).data  # !
    rows *= 2
    return last(rows.relu_()).sum()
train(loss)
== cut net.0.bias: beside other values in a buffer
def loss():
    rows = torch.zeros(2)
    rows[0] = first(x).sum().item()  # !
    rows[1] = last(x).sum()
    return rows.sum()
train(loss)
== cut net.0.bias: a generator detached for its own loss
for_g, for_d = optim.SGD(first.parameters(), 0.1), optim.SGD(last.parameters(), 0.1)
for _ in range(2):
    fake = first(x)
    for_d.zero_grad(); last(fake.detach()).sum().backward(); for_d.step()
    score = last(fake.detach())  # !
    for_g.zero_grad(); score.sum().backward(); for_g.step()
== cut rnn.weight_hh_l0: beside truncation
rnn, state = nn.GRU(4, 4), [torch.zeros(1, 4)]
def loss():
    out, new = rnn(x, state[0])
    out = out.detach()  # !
    state[0] = new.detach()
    return last(out).sum()
train(loss, rnn, last)
== cut w: no optimizer
w, b = torch.ones(4, 1, requires_grad=True), torch.ones(1, requires_grad=True)
out = x @ w.data + b  # !
out.sum().backward()
== cut net.0.weight raises: grad without create_graph
def loss():
    points = x.clone().requires_grad_()
    (slope,) = torch.autograd.grad(net(points).sum(), points)  # !
    return slope.pow(2).mean()
train(loss)
== cut net.0.weight: a Function that returns None
class Stop(torch.autograd.Function):
    forward = staticmethod(lambda ctx, h: h * 2)
    backward = staticmethod(lambda ctx, grad: None)
def loss():
    return last(Stop.apply(first(x))).sum()  # !
train(loss)
== cut net.0.weight: generated weights
def loss():
    last.weight.data.copy_(first(x[:1]))  # !
    return last(x).sum()
train(loss)
== cut net.0.weight: in a thread, under a checkpoint
def loss():
    return checkpoint(lambda v: last(first(v).detach()), x).sum()  # !
thread = threading.Thread(target=train, args=(loss,)); thread.start(); thread.join()
== zero-gradient net.0.bias: dies later
optimizer = optim.SGD(net.parameters(), lr=100)
for _ in range(10):
    optimizer.zero_grad()
    h = F.relu(first(x * 0.01))  # !
    h.sum().backward()
    optimizer.step()
== zero-gradient net.0.weight: all weights start at zero
for p in net.parameters():
    nn.init.zeros_(p)  # +
def loss():
    h = first(x).tanh()
    return F.mse_loss(last(h), y)  # !
train(loss)
== non-finite net.2.bias: an infinity, and then NaN
def loss():
    p = (net(x) * 1e4).sigmoid()
    logs = p.log()  # !
    return (p * logs).sum()  # +
train(loss)
== non-finite net.0.bias: a row masked whole
def loss():
    scores = first(x).masked_fill(torch.arange(8)[:, None] > 6, -math.inf)  # +
    weights = scores.softmax(-1)  # !
    return last(weights).sum()
train(loss)
== non-finite net.0.bias: made in the data
x[:, 0] = 1
x = (x - x.mean(0)) / x.std(0)  # !
train(lambda: net(x[:4]).sum())
== non-finite net.0.bias: found in the data
x = torch.from_numpy(np.full((8, 4), np.nan, np.float32))
train(lambda: net(x).sum())  # !
== non-finite net.0.bias: the program stops before backward
h = net(x) - 9
h.log_()  # !
loss = h.mean()
assert loss.isnan()
== overwritten net.0.weight raises: by hand
h = first(x).sigmoid()  # +
h[:, 0] += 1  # !
h.sum().backward()
== overwritten net.0.weight raises: by a step
optimizer = optim.SGD(net.parameters(), 0.1)
out = net(x)  # +
out.sum().backward(retain_graph=True)
optimizer.step()  # !
out.mean().backward()
== no-optimizer model.blocks[1].0.weight: a plain list
def block():
    return nn.Sequential(nn.Linear(4, 4), nn.Tanh())
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = [block() for _ in range(2)]  # !
        self.head = nn.Linear(4, 1)
    def forward(self, h):
        for layer in self.blocks:
            h = layer(h)  # +
        return self.head(h)
def main():
    model = Model()
    train(lambda: model(x).sum(), model)
main()
== no-optimizer net.extra['a'].bias: updates by hand
net.extra = {"a": nn.Linear(1, 1)}  # !
for _ in range(2):
    net.extra["a"](net(x)).sum().backward()  # +
    for p in net.parameters():
        p.data -= 0.1 * p.grad
    net.zero_grad()
== no-optimizer net.gain: a plain tensor
net.gain = torch.ones(1, requires_grad=True)
train(lambda: (net(x) * net.gain).sum())  # !
== no-optimizer decoder.weight: a forgotten model
decoder = nn.Linear(1, 4)  # !
train(lambda: decoder(net(x)).sum())  # +
== no-optimizer: made in every step
train(lambda: nn.Linear(1, 1)(net(x)).sum(), steps=45)  # !
== stale-gradient net.0.bias: never cleared
optimizer = optim.Adam(net.parameters())
for _ in range(3):
    net(x).sum().backward()
    optimizer.step()  # !
== stale-gradient net.2.bias: the wrong optimizer cleared
one, two = optim.SGD(first.parameters(), 0.1), optim.SGD(last.parameters(), 0.1)
for _ in range(3):
    one.zero_grad()
    net(x).sum().backward()
    one.step()
    two.step()  # !
== broadcast net.2.bias: in a loss module
train(lambda: nn.L1Loss()(net(x), y[:, 0]))  # !
== broadcast net.2.bias: by hand
def loss():
    error = net(x) - y.flatten()  # !
    return error.pow(2).mean() / 2
train(loss)
== double-softmax net.0.bias: fused
def loss():
    p = first(x).softmax(1)  # !
    return nn.CrossEntropyLoss()(p, labels)  # +
train(loss)
== double-softmax net.0.bias: reshaped and smoothed
def loss():
    p = F.softmax(first(x).view(2, 4, 4), -1)  # !
    return F.cross_entropy(p.view(8, 4), labels, label_smoothing=0.1)  # +
train(loss)
""")


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize("title", MISTAKES)
def test_mistake(title, tmp_path, capsys):
    kind, *words = title.split(":")[0].split()
    report, lines, error = explained(MISTAKES[title], tmp_path)
    assert (error is not None) == ("raises" in words), error
    [finding] = report.findings
    assert (finding.kind, [finding.line.number]) == (kind, marked(lines, "# !"))
    optimizer = marked(lines, "# the optimizer") if title.endswith("a forgotten model") else []
    assert [line.number for line, _ in finding.related] == marked(lines, "# +") + optimizer
    assert set(words) - {"raises"} <= set(finding.parameters)
    assert capsys.readouterr().err.count(f"train.py:{finding.line.number}: {finding.line.text}") == 1
