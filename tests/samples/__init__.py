"""The table of op samples. A new op needs one entry, and every generic test then tries it."""

from tests.samples import layers, pointwise, tensors
from tests.samples.sample import Sample

SAMPLES: list[Sample] = [*pointwise.SAMPLES, *tensors.SAMPLES, *layers.SAMPLES]
