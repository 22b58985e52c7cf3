"""The gateway's page and its server."""
