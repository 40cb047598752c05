"""Train an LSTM to predict the next character of a text, and let it write more.

By default it reads the language reference that comes with Python.

    rushlight run examples/char_lm.py [FILE] [--prompt TEXT]
"""

import argparse
from pathlib import Path
from pydoc_data.topics import topics

import torch
import torch.nn.functional as F
from torch import nn
from torch.distributions import Categorical

BATCH, WINDOW = 32, 48
State = tuple[torch.Tensor, torch.Tensor]


class CharModel(nn.Module):
    def __init__(self, alphabet: list[str]) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.embedding = nn.Embedding(len(alphabet), 48)
        self.lstm = nn.LSTM(48, 192)
        self.head = nn.Linear(192, len(alphabet))

    def forward(self, codes: torch.Tensor, state: State | None = None) -> tuple[torch.Tensor, State]:
        """A score for each character that could follow each of the (T, [N]) codes."""
        output, state = self.lstm(self.embedding(codes), state)
        return self.head(output), state

    def encode(self, text: str) -> torch.Tensor:
        code_of = {character: code for code, character in enumerate(self.alphabet)}
        return torch.tensor([code_of[character] for character in text])

    @torch.no_grad()
    def write(self, text: str, length: int = 400, temperature: float = 0.6) -> str:
        """Continue `text`, by drawing one character at a time and reading it back in."""
        codes, state = self.encode(text), None
        for _ in range(length):
            scores, state = self(codes, state)
            codes = Categorical(logits=scores[-1:] / temperature).sample()
            text += self.alphabet[codes.item()]
        return text


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a character-level language model, and let it write.")
    parser.add_argument("file", type=Path, nargs="?", help="a UTF-8 text (default: Python's language reference)")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--prompt", help="what to continue (default: the start of the text)")
    options = parser.parse_args()
    try:
        text = options.file.read_text("utf-8") if options.file else " ".join(" ".join(topics.values()).split())
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {options.file}: {error}")
    if len(text) <= WINDOW:
        parser.error(f"the text needs more than {WINDOW} characters, but has {len(text)}")
    prompt = options.prompt or text[:12]
    if unknown := set(prompt) - set(text):
        parser.error(f"the prompt has characters that the text lacks: {sorted(unknown)}")

    torch.manual_seed(0)
    model = CharModel(sorted(set(text)))
    windows = model.encode(text).unfold(0, WINDOW + 1, 1)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)

    for step in range(1, options.steps + 1):
        codes = windows[torch.randint(len(windows), (BATCH,))].T
        scores, _ = model(codes[:-1])
        loss = F.cross_entropy(scores.flatten(0, 1), codes[1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        scheduler.step()
        if step in (1, options.steps) or step % 200 == 0:
            print(f"step {step}: loss {loss.item():.3f}  {model.write(prompt, 60)!r}", flush=True)
    print(f"\n{model.write(prompt)}")


if __name__ == "__main__":
    main()
