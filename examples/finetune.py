"""Fine-tune a pretrained ResNet-18 on your own images.

This is an ordinary PyTorch script. Give it a folder that has a folder of images for each class:

    rushlight run examples/finetune.py photos/

A fifth of each class is held out to measure accuracy, unless the folder is already split into `train` and `val`.
"""

import argparse
import hashlib
import sys
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset
from torchvision import datasets, models, transforms

PUBLISHED = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pretrained(source: str) -> nn.Module:
    """ResNet-18 with the weights at an address or in a file, whatever number of classes they were trained for."""
    if source.startswith(("http://", "https://")):
        # Most models on a hub have the same file name, so the cache needs another.
        name = f"resnet18_{hashlib.sha256(source.encode()).hexdigest()[:8]}{Path(source.partition('?')[0]).suffix}"
        state = torch.hub.load_state_dict_from_url(source, file_name=name, map_location="cpu", weights_only=True)
    else:
        state = torch.load(source, map_location="cpu")
    state = state.get("state_dict", state)
    model = models.resnet18(num_classes=len(state["fc.bias"]) if "fc.bias" in state else 1000)
    model.load_state_dict(state)
    return model


def load(folder: Path, size: int) -> tuple[Dataset, Dataset, list[str]]:
    """The images to train on, those to test on, and the names of the classes."""
    finish = [transforms.ToTensor(), transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD)]
    varied = transforms.Compose(
        [transforms.RandomResizedCrop(size, scale=(0.5, 1)), transforms.RandomHorizontalFlip(), *finish]
    )
    plain = transforms.Compose([transforms.Resize(size * 8 // 7), transforms.CenterCrop(size), *finish])

    if (folder / "train").is_dir() and (folder / "val").is_dir():
        train, test = datasets.ImageFolder(folder / "train", varied), datasets.ImageFolder(folder / "val", plain)
        if train.classes != test.classes:
            raise ValueError(f"train has the classes {train.classes}, but val has {test.classes}")
        return train, test, train.classes

    train, test = datasets.ImageFolder(folder, varied), datasets.ImageFolder(folder, plain)
    kept, held_out = [], []
    shuffled = torch.randperm(len(train)).tolist()
    for number, name in enumerate(train.classes):
        members = [index for index in shuffled if train.targets[index] == number]
        if len(members) < 2:
            raise ValueError(f"{folder / name} needs at least two images: one to train on and one to test on")
        count = max(len(members) // 5, 1)
        held_out += members[:count]
        kept += members[count:]
    return Subset(train, kept), Subset(test, held_out), train.classes


@torch.no_grad()
def accuracy(model: nn.Module, data: Dataset, batch_size: int) -> float:
    batches = DataLoader(data, batch_size)
    return sum((model(images).argmax(1) == labels).sum().item() for images, labels in batches) / len(data)


def finetune(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    train, test, classes = load(options.folder, options.size)
    if len(classes) < 2:
        raise ValueError(f"{options.folder} needs folders for at least two classes, but has only {classes}")
    print(f"{len(train)} images to train on and {len(test)} to test on, in {len(classes)} classes")
    options.output.parent.mkdir(parents=True, exist_ok=True)

    model = pretrained(options.weights).requires_grad_(not options.freeze)
    body = [parameter for name, parameter in model.named_parameters() if not name.startswith("fc.")]
    model.fc = nn.Linear(model.fc.in_features, len(classes))
    # Batch norm keeps ImageNet's statistics, which are better than those of a few small batches.
    model.eval()

    loader = DataLoader(train, options.batch_size, shuffle=True)
    # The new classifier has everything to learn, and the rest needs only a nudge.
    groups = [{"params": model.fc.parameters()}, {"params": body, "lr": options.lr / 100}]
    optimizer = torch.optim.AdamW(groups, options.lr)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.epochs * len(loader))
    for epoch in range(1, options.epochs + 1):
        total_loss = 0.0
        for images, labels in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            scheduler.step()
            total_loss += loss.item() * len(labels)
        torch.save({"state_dict": model.state_dict(), "classes": classes}, options.output)
        score = accuracy(model, test, options.batch_size)
        print(f"epoch {epoch}: loss {total_loss / len(train):.4f}, test accuracy {score:.1%}", flush=True)
    print(f"saved the weights and the names of the classes in {options.output}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tune a pretrained ResNet-18 on your own images.")
    parser.add_argument("folder", type=Path, help="holds a folder of images for each class")
    parser.add_argument("--weights", default=PUBLISHED, metavar="FILE_OR_URL", help="default: timm/resnet18.a1_in1k")
    parser.add_argument("--output", type=Path, default=Path("finetuned.pt"), metavar="FILE")
    parser.add_argument("--epochs", type=positive, default=5)
    parser.add_argument("--batch-size", type=positive, default=16)
    parser.add_argument("--size", type=positive, default=224, help="the side that images are scaled to")
    parser.add_argument("--lr", type=float, default=3e-3, help="the learning rate of the new classifier")
    parser.add_argument("--freeze", action="store_true", help="train only the classifier, which is quicker")
    parser.add_argument("--seed", type=int, default=0)
    try:
        finetune(parser.parse_args())
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit("\n".join([f"error: {error}", *getattr(error, "__notes__", [])]))


if __name__ == "__main__":
    main()
