"""From raw readings to features: what the node does before its model."""
