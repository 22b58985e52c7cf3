"""Measures Fieldcast beside its peers. Run `make bench DATA=log.csv`."""
