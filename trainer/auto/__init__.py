"""The model `auto`: a search for the most accurate forecaster that fits a budget, under faults."""
