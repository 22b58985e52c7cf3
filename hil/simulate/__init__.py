"""Plays a log through sensors into a firmware that runs on an emulated AVR."""
