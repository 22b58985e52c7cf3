"""The broker, and what is published on it."""
