"""Writes output without ever costing a user a file."""
