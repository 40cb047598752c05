"""The parts of PyTorch that rushlight does not have, so that asking for one says so."""

from __future__ import annotations

from typing import NoReturn

_MISSING = {
    "complex numbers and FFT": (
        "fft stft istft complex complex32 complex64 complex128 cfloat cdouble polar view_as_real view_as_complex"
    ),
    "sparse tensors": "sparse sparse_coo sparse_csr sparse_coo_tensor sparse_csr_tensor",
    "quantized tensors": "ao quantization quantize_per_tensor quantize_per_channel qint8 quint8 qint32",
    "nested tensors": "nested jagged",
    "function transforms": "func vmap",
    "graph capture and export": "fx export",
}


def refuse(name: str) -> NoReturn:
    """The package's `__getattr__`."""
    topic = next((topic for topic, names in _MISSING.items() if name in names.split()), None)
    reason = f": {topic} are not supported yet" if topic else ""
    raise AttributeError(f"module 'rushlight' has no attribute {name!r}{reason}")
