"""The command `agro`: site features from rasters, a proxy or measured yield, and wind."""
