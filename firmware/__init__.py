"""Hand-written C and the offline PlatformIO platform, shipped as package data."""
