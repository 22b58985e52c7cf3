"""Models that learn from a plain table in floats. Studies use them; each file loads its own libraries."""
