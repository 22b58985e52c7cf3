"""The kit behind every report: tables, plots, the page and the terminal."""
