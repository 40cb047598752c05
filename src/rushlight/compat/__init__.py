"""Standing in for PyTorch in programs that import it."""
