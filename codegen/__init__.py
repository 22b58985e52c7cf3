"""Turns a forecaster into a C library."""
