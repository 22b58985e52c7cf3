"""Stands in for PlatformIO's SCons package, which would come from its registry."""

import sys

# On a file system that ignores case, this file would shadow the real package.
del sys.path[0]

from SCons.Script import main  # noqa: E402

main()
