"""What runs inside a contestant's process, on whichever library `torch` is there."""

import hashlib
import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from benchmarks import workloads
from benchmarks.layer_shapes import Layer
from benchmarks.paired import median_seconds, peak_megabytes


def in_layout(tensor: torch.Tensor, channels_last: bool) -> torch.Tensor:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return tensor.contiguous(memory_format=formats[tensor.ndim]) if channels_last and tensor.ndim in formats else tensor


class WholeSteps:
    def start(self, name: str, options: dict[str, int], channels_last: bool = False) -> list[Any]:
        """Build a workload, and return the results of its first three steps."""
        torch.manual_seed(0)
        self.workload = getattr(workloads, name)(**options)
        if channels_last:
            self.workload.model.to(memory_format=torch.channels_last)
            self.workload.inputs = in_layout(self.workload.inputs, True)
        results = [self.workload.step() for _ in range(3)]
        return [result.tolist() if torch.is_tensor(result) else result for result in results]

    def turn(self, duration: float) -> float:
        return median_seconds(self.workload.step, duration)

    def peak_megabytes(self) -> float:
        return peak_megabytes()

    def fingerprint(self, name: str, options: dict[str, int], threads: int) -> str:
        """A hash of the results and of every weight after three steps."""
        usual = torch.get_num_threads()
        torch.set_num_threads(threads)
        digest = hashlib.sha256(repr(self.start(name, options)).encode())
        torch.set_num_threads(usual)
        for tensor in self.workload.model.state_dict().values():
            digest.update(tensor.numpy().tobytes())
        return digest.hexdigest()

    def multiply_adds(self) -> int:
        """Those of one step's convolutions and dense layers, counted as if computed directly."""
        counts = []

        def count(layer: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
            side = inputs[0] if getattr(layer, "transposed", False) else output
            passes = 1 + output.requires_grad + inputs[0].requires_grad
            counts.append(passes * side.numel() * math.prod(layer.weight.shape[1:]))

        layers = [
            m for m in self.workload.model.modules() if getattr(m, "weight", None) is not None and m.weight.ndim > 1
        ]
        handles = [layer.register_forward_hook(count) for layer in layers]
        self.workload.step()
        for handle in handles:
            handle.remove()
        return sum(counts)


class SingleLayers:
    def start(self, layer: Layer) -> None:
        self.layer, self.tensors = layer, {}
        random = np.random.default_rng(0)
        x, w = (torch.from_numpy(random.standard_normal(shape, np.float32)) for shape in layer.shapes())
        grad = torch.from_numpy(random.standard_normal(tuple(self.apply(x, w).shape), np.float32))
        for last in (False, True):
            self.tensors[last] = (
                in_layout(x, last).detach().requires_grad_(),
                in_layout(w, last).detach().requires_grad_(),
                in_layout(grad, last),
            )

    def apply(self, x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        function = getattr(F, f"conv{'_transpose' * layer.transposed}{len(layer.size)}d")
        return function(x, w, stride=layer.stride, padding=layer.padding, dilation=layer.dilation, groups=layer.groups)

    def all_three(self, x: torch.Tensor, w: torch.Tensor, grad: torch.Tensor) -> tuple[torch.Tensor, ...]:
        output = self.apply(x, w)
        return output, *torch.autograd.grad(output, (x, w), grad)

    def turn(self, duration: float, channels_last: bool, with_gradients: bool) -> float:
        x, w, grad = self.tensors[channels_last]
        if with_gradients:
            return median_seconds(lambda: self.all_three(x, w, grad), duration)
        with torch.no_grad():
            return median_seconds(lambda: self.apply(x, w), duration)

    def results(self, dtype: str) -> list[np.ndarray]:
        x, w, grad = (tensor.detach().to(getattr(torch, dtype)) for tensor in self.tensors[False])
        return [each.detach().numpy() for each in self.all_three(x.requires_grad_(), w.requires_grad_(), grad)]
