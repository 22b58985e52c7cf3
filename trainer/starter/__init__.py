"""The model `starter`: a small network for the day ahead, trained once on other stations."""
