import sys

from fieldcast.cli import main

sys.exit(main())
