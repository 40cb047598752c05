"""The public API: its list in docs/api.md, and the record that keeps it from shrinking."""
