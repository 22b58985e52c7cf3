"""Builds, flashes, emulates and measures firmware."""
