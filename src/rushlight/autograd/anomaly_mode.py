"""PyTorch's path to anomaly mode, which is part of the debugger."""

from ..debug._anomaly import detect_anomaly, set_detect_anomaly

__all__ = ["detect_anomaly", "set_detect_anomaly"]
