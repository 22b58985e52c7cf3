"""What was measured, and its three forms: terminal tables, JSON and one HTML page."""
