"""What ops are built on: the tensor's state, the graph, views, in-place writes and the backward loop."""
