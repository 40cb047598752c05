"""Tools around training."""

from . import data
