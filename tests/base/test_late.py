"""Names that load on first use behave as if they had always been there. Each case needs a fresh process."""

import os

import pytest

from tests.support.programs import python

START = "import sys, rushlight as torch\nfrom rushlight import nn\nF = nn.functional\n"


def run(program):
    result = python("-c", START + program)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("torch", "einsum"),
        ("torch", "linalg"),
        ("nn", "LSTM"),
        ("nn.modules", "GRU"),
        ("F", "fold"),
        ("torch.optim", "Rprop"),
    ],
)
@pytest.mark.parametrize("question", ["{name!r} in vars({module})", "{name!r} in dir({module})", "{name!r} in starred"])
def test_every_way_to_list_names_has_the_late_ones(module, name, question):
    star = f"starred = {{}}; exec(f'from {{{module}.__name__}} import *', starred)\n" if "starred" in question else ""
    assert run(star + f"print({question.format(module=module, name=name)})") == "True"


def test_a_training_step_loads_none_of_the_rarer_parts():
    program = """
model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Linear(8, 3))
optimizer = torch.optim.Adam(model.parameters())
for x, y in torch.utils.data.DataLoader([(torch.randn(1, 4, 4), 1)] * 4, 2, shuffle=True):
    F.cross_entropy(model(x), y).backward()
    optimizer.step()
print([name for name in sys.modules if "_rarer" in name])
"""
    assert run(program) == "[]"


def test_a_late_method_is_a_public_op_from_its_first_call():
    program = """
class Noting(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return func
print(torch.eye(2).as_subclass(Noting).det() is torch.Tensor.det)
"""
    assert run(program) == "True"


def test_what_a_program_has_set_stays():
    assert run("torch.einsum = nn.LSTM = 1; torch.kron, nn.GRU; print(torch.einsum, nn.LSTM)") == "1 1"


def test_a_patched_method_can_call_the_late_one():
    program = """
late = vars(torch.Tensor)["det"]
torch.Tensor.det = lambda self: late.__get__(self)() + 1
print(*(torch.eye(2).det().item() for _ in range(2)))
"""
    assert run(program) == "2.0 2.0"


def test_threads_may_ask_at_once():
    program = """
import concurrent.futures, threading
asked = [(torch, "kron"), (torch, "stft"), (nn, "GRU"), (nn.modules, "LSTM"), (F, "fold"), (torch.Tensor, "det")] * 2
together = threading.Barrier(len(asked))
def ask(pair):
    together.wait()
    return getattr(*pair)
sys.setswitchinterval(1e-5)
with concurrent.futures.ThreadPoolExecutor(len(asked)) as pool:
    print(list(pool.map(ask, asked)) == [getattr(*pair) for pair in asked])
"""
    assert run(program) == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_can_use_what_another_thread_was_loading():
    program = """
import os, signal, threading, time
class Slow:
    def find_spec(self, name, path, target=None):
        if name == "rushlight._ops.linalg.einsum":
            loading.set()
            time.sleep(0.3)
loading = threading.Event()
sys.meta_path.insert(0, Slow())
threading.Thread(target=lambda: torch.einsum).start()
loading.wait()
if not os.fork():
    signal.alarm(20)
    os._exit(int(torch.einsum("ii", torch.eye(3))))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run(program) == "3"


def test_the_import_leaves_the_collector_as_it_was():
    program = (
        "import gc; gc.set_threshold(500, 7, 9); import rushlight; print(gc.get_threshold(), gc.get_freeze_count())"
    )
    assert python("-c", program).stdout == "(500, 7, 9) 0\n"
