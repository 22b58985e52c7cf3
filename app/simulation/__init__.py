"""What a firmware did over a log: its tables, the assertions on them, and its report."""
