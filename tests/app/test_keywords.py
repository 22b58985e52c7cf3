"""What an editor or a type checker knows of the settings."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
RIGHT = [
    'run("a.csv", model="ridge", board=["uno", "lx106"], max_flash="16KB", max_latency=8000, retrain=None)',
    'train(horizon=[1, "1h"], limits={"temperature": (-70, 40), "humidity": "0:100"}, max_ram=600)',
    'inspect("a.csv", columns={"temperature": 3}, missing=[-999], date_order="dmy")',
    'export("a.fieldcast", layout="size")',
    'build(app="valve")',
    'flash("a.fieldcast", port="COM3")',
    'replay("a.fieldcast", baseline="report.json", every="1h")',
    'predict("a.fieldcast", timezone="UTC")',
    'study(model=["ridge", "paper-hgb"], seeds=3, rain_day_start="09:00")',
    'agro(layer={"ndvi": "ndvi.csv"}, learner="agro-rf", sweep=0.1)',
]
WRONG = [
    *(call.removesuffix(")") + ", modle=1)" for call in RIGHT),
    'export("a.fieldcast", seed=1)',
    'export("a.fieldcast", layout="tiny")',
    'train(seed="one")',
    "train(model=3)",
]


def test_the_keywords_follow_the_table_of_settings():
    tool = runpy.run_path(str(ROOT / "tools/write_keywords.py"))
    assert tool["TARGET"].read_text("utf-8") == tool["source"](), "Run python tools/write_keywords.py"


def test_mypy_takes_the_right_keywords_and_rejects_the_wrong_ones(tmp_path):
    # Only the files that carry the signatures, as they are installed: the rest would take mypy a minute.
    for name in ("app/__init__.py", "app/api.py", "pipeline/settings/keywords.pyi"):
        link = tmp_path / "fieldcast" / name.removeprefix("app/")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(ROOT / name)
    calls = [*RIGHT, *WRONG]
    (tmp_path / "user.py").write_text("\n".join(["import fieldcast", *(f"fieldcast.{c}" for c in calls)]))
    options = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    run = subprocess.run(
        [sys.executable, "-m", "mypy", *options, "user.py"], cwd=tmp_path, capture_output=True, text=True
    )
    rejected = [calls[int(line) - 2] for line in re.findall(r"^user.py:(\d+): error", run.stdout, re.M)]
    assert rejected == WRONG, run.stdout + run.stderr
