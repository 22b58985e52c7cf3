"""The log reader. This file imports nothing, so that `options` loads without pandas."""
