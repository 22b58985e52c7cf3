"""Reads logs, degrades them, fits models and scores them."""
