"""What `import torchvision` finds in a new process that has inherited the `sys.path` of one with the alias."""

from rushlight.compat._alias import import_under_alias

import_under_alias(__name__)
