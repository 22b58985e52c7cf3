"""The stylesheet of every page. The gateway reads it too, so this module imports nothing heavy."""

from pathlib import Path

STYLESHEET = Path(__file__).with_name("look.css")
