"""The models that make a forecaster for a node, and their registry."""
