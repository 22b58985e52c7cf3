"""The stages joined, for the commands and for research: settings, training, building and measuring."""
