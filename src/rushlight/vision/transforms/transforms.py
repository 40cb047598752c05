"""All the transforms, under the longer path by which some projects import them."""

# ruff: noqa: F403

from ._color import *
from ._containers import *
from ._conversion import *
from ._framing import *
from ._functional.images import InterpolationMode as InterpolationMode
from ._patches import *
from ._warping import *
