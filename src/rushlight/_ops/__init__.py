"""The ops, a file for each family. Each op stands next to its derivative; see `_core/recording.py`."""
