"""Switches for the algorithms behind the ops."""

from .._kernels.conv import winograd
