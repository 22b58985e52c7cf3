"""The model as a graph of layers, its integer form, and how each is evaluated."""
