"""The schedulers, a file for each family. Attributes have PyTorch's names, since they are the `state_dict`."""
