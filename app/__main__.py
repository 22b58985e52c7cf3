"""The `fieldcast` process."""

import gc
import sys

from fieldcast import cli

_ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> int:
    # Going through the libraries' objects, as they load and again on exit, costs a command half a second.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        return cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(main())
