"""Logs for TensorBoard, written by tensorboardX."""

from .writer import SummaryWriter

__all__ = ["SummaryWriter"]
