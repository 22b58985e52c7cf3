"""Studies: a grid of models, faults and stations, ranked, with each model's cost on a board."""
