"""Frames, and the radios that carry them."""
