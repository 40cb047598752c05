"""Datasets, and loading them in shuffled batches."""

from ._collate import default_collate
from .dataloader import DataLoader
from .dataset import Dataset, TensorDataset
from .sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler
