"""Radio frames in; a database, a page, MQTT and valve commands out."""
