import json
import shutil
import stat
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import coordinator as air
from support.coordinator import NODE, VALVE
from support.garden import ask

from fieldcast.forecaster.errors import InputError
from fieldcast.gateway.web import charts
from fieldcast.gateway.web.skill import Series, score

RULE = {"valve": VALVE, "sensor": NODE}
OPEN = '{"action": "open", "minutes": 5}'


def test_a_browser_shows_the_nodes_and_works_the_valve(start, coordinator, clock):
    name, other = "<img src=x onerror=alert(1)> & Söhne", "f" * 16
    gateway = start(port=coordinator.port, irrigation=RULE, names={NODE: name})
    gateway.receive(other, *air.standard(0x0403, 990))
    for step in range(20):  # a degree a step, of which the forecasts see three quarters
        clock.now += 600
        coordinator.exchange(NODE, air.reading(step, (100 * step,)))
        gateway.receive(NODE, *air.forecast(step, (0, 0, 100 * step + 75, 25 if step < 10 else 24)))
    gateway.receive(NODE, *air.health())
    with sync_playwright() as playwright:
        page, fetched, errors = (
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(),
            [],
            [],
        )
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(gateway.url)
        expect(page.locator("#detail h2")).to_have_text(name)
        expect(page.locator("#nodes .chosen")).to_contain_text("19.0 → 19.8")
        expect(page.locator("#nodes .bad")).to_contain_text("silent")
        expect(page.locator("#skill td")).to_have_text(
            ["Temperature, °C", "10 min", "19", "0.250", "1.000", "75%", "53%"]
        )
        assert page.locator("img").count() == 0
        assert all(
            page.locator(f"svg .{part}").bounding_box()["width"] > 300
            for part in ("readings", "forecasts", "band")
        )

        page.get_by_role("button", name="Open").click()
        expect(page.locator("output")).to_contain_text("token")
        assert coordinator.sent.empty()
        page.get_by_label("Token").fill(gateway.token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("#valve")).to_contain_text("confirm opening")
        assert coordinator.sent.get(timeout=20)[2][2:6] == b"\x42\x00\x70\x17"
        gateway.receive(VALVE, *air.valve_report(True))
        page.get_by_role("button", name="Close").click()
        expect(page.locator("#valve")).to_contain_text("reported open")
        expect(page.locator("#decisions .prose")).to_contain_text(
            ["By hand; the rule pauses", "Open for 10 min"]
        )

        page.get_by_role("link", name=other).click()
        expect(page.locator("figcaption")).to_have_text("Pressure, hPa")
        gateway.__exit__()
        page.evaluate("refresh()")
        expect(page.locator("#offline")).to_be_visible()
    assert not errors and all(url.startswith((gateway.url, "data:")) for url in fetched)


def test_bad_requests_move_nothing(start, tmp_path):
    gateway = start(irrigation=RULE)
    right = {"Authorization": f"Bearer {gateway.token}"}
    assert gateway.url.startswith("http://127.0.0.1:") and gateway.token not in ask(gateway, "/")[1]
    assert stat.S_IMODE((tmp_path / "field.sqlite.token").stat().st_mode) == 0o600
    assert ask(gateway, "/valve", OPEN)[0] == ask(gateway, "/valve", OPEN, Authorization="Bearer é")[0] == 401
    for minutes in ("61", "0", "NaN", "true", '"5"', "null"):
        assert ask(gateway, "/valve", OPEN.replace("5", minutes), **right)[0] == 400
    assert ask(gateway, "/valve", "[" * 250, **right)[0] == 400
    assert ask(gateway, "/valve", " " * 2000, **right)[0] == 413
    assert ask(gateway, "/", Host="elsewhere.example")[0] == ask(gateway, "/?days=9999")[0] == 400
    assert ask(gateway, "/?node=%27%3Cb%3E")[0] == 200
    assert gateway.store.decisions() == []
    assert json.loads(ask(gateway, "/valve", OPEN, **right)[1]) == {"until": air.START + 300}


def test_without_a_rule_there_is_no_valve_and_a_taken_port_is_explained(start, tmp_path):
    gateway = start()
    assert ask(gateway, "/valve", OPEN, Authorization=f"Bearer {gateway.token}")[0] == 409
    with pytest.raises(InputError, match="Cannot listen"):
        start(database=tmp_path / "other.sqlite", http_port=urlsplit(gateway.url).port)


def test_skill_wraps_directions_and_leaves_out_gaps():
    readings = Series(np.array([0.0, 600, 1200, 3000]), np.array([350.0, 10, 30, 90]))
    forecasts = Series(np.array([600.0, 1200, 1800]), np.array([355.0, 25, 200]), np.full(3, np.nan))
    found = score("wind_direction", 600, readings, forecasts)
    assert (found.count, found.mae, found.skill, found.coverage) == (2, 10, 0.5, None)


def test_a_long_chart_keeps_its_peak_and_its_gap():
    times, values = 600.0 * np.delete(np.arange(9000), slice(4000, 4100)), np.zeros(8900)
    values[1234] = 4
    line = charts.draw(Series(times, values), Series(np.zeros(0), np.zeros(0)), None).readings
    assert line.count("M") == 2 and line.count(",") <= charts.MAX_POINTS and f",{charts.TOP}.0" in line
