"""Rushlight's speed beside PyTorch's. See docs/performance.md for the method and the figures."""
