"""Studies of the published models, and site features and yield."""
