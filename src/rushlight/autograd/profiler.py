"""The profiler, under PyTorch's older path."""

from ..profiler import profile, record_function

__all__ = ["profile", "record_function"]
