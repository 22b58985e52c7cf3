"""From a library to an image on a board."""
