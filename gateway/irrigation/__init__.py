"""When the valve opens, and that it closes."""
