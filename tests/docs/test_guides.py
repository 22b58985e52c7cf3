import pytest
from docs.pages import ROOT, follow
from support.logs import write_end_of_sample

RESULTS = {
    "day-ahead.md": ["out/starter.fieldcast", "lib/weather/src/weather.h"],
    "esphome.md": ["forecast/components/fieldcast/fieldcast.h", "forecast/example.yaml"],
    "firmware.md": ["out/report.html", "lib/weather/src/weather.h"],
    "research.md": [
        "out/report.json",
        "out/study/report.html",
        "out/study/ranking.tex",
        "lib/diabetes/src/diabetes.h",
    ],
    "convert.md": ["lib/iris/src/iris.h"],
    "simulate.md": ["out/simulation/report.html", "out/simulation/pins.csv", "out/simulation/serial.csv"],
    "ci.md": ["baseline.json", "out/junit.xml", "out/diff.md"],
}


@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guides/*.md")), ids=lambda guide: guide.stem)
def test_a_guide_leads_to_its_results(guide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_end_of_sample(tmp_path / "station.csv", 2000)
    follow(guide)
    assert [name for name in RESULTS[guide.name] if not (tmp_path / name).is_file()] == []
