"""What `convert` needs around a user's own model: its files, its own answers, and its cost on a board."""
