"""The package format for ESPHome. The files in `component/` are copied out, and run only there."""
