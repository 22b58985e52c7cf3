"""Other libraries' fitted models as graphs."""
