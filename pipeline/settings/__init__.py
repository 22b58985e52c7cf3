"""Every setting, once. The command line loads these, so they import nothing heavy."""
