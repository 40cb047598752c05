"""What `import torch` finds in a new process that has inherited the `sys.path` of one with the alias."""

import importlib
import sys

from rushlight.compat._alias import alias_torch

# Tools that walk the package import this file under its full name.
if __name__ == "torch":
    del sys.modules["torch"]
    alias_torch()
    importlib.import_module("torch")
