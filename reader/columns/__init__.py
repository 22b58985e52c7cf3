"""Which column holds which channel, and in what unit."""
