"""Tools around training."""

from . import checkpoint, data, dlpack
