import os
import subprocess
import sys

import pytest

WITHOUT_NETWORK = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]


def run_without_network(script, arguments, folder):
    """Runs Python in `folder`, with an empty cache."""
    if subprocess.run([*WITHOUT_NETWORK, "true"], capture_output=True).returncode != 0:
        pytest.skip("This system allows no network namespace.")
    return subprocess.run(
        [*WITHOUT_NETWORK, sys.executable, "-c", script, *arguments],
        cwd=folder,
        env=os.environ | {"FIELDCAST_CACHE": str(folder / "cache")},
        capture_output=True,
        text=True,
        timeout=60,
    )
