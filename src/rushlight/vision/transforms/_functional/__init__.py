"""The image operations, by topic. `functional` and `v2.functional` both offer them."""
