"""Wrappers that spread a model's batches over several devices."""

from .data_parallel import DataParallel, data_parallel
