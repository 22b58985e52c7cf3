"""The gateway: radio frames into SQLite, and from there to a page, MQTT and a valve."""
