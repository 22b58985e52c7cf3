"""Emulated nodes around the real gateway."""
