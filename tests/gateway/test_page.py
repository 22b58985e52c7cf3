import json
import re
import shutil
import stat
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import coordinator as air
from support.coordinator import NODE, VALVE
from support.garden import MILD, Garden, ask

from fieldcast.forecaster.errors import InputError
from fieldcast.gateway import service
from fieldcast.gateway.web import charts
from fieldcast.gateway.web.skill import Series, score

RULE = {"valve": VALVE, "sensor": NODE}
NOTHING = Series(np.zeros(0), np.zeros(0))
OPEN = '{"action": "open", "minutes": 5}'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as opened:
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert not errors


def forecast_a_frost(gateway, address=NODE):
    """It is 8 °C, and a degree colder each hour for twelve hours. Rain becomes likely within six."""
    hours = {hour: 800 - 100 * min(hour, 24 - hour) for hour in range(1, 25)}
    gateway.receive(address, *air.reading(1, (800, 9990), mask=3))
    gateway.receive(address, *air.health())
    gateway.receive(address, *air.forecast(1, (0, 0, 783, 10), (1, 0, 9990, 900)))
    for hour, frost, rain in ((1, 0, 5), (6, 10, 60), (12, 95, 70), (24, 96, 80)):
        entries = (0, 0, hours[hour], 150), (8, 0, frost, air.MISSING), (9, 0, rain, air.MISSING)
        gateway.receive(address, *air.forecast(1, *entries, horizon=3600 * hour))
    gateway.receive(address, *air.series(1, 0, (1, 0, 12 * 3600, -450, air.MISSING)))
    for hour, count in hours.items():
        gateway.receive(address, *air.series(1, 0, (3, 0, 3600 * hour, count, air.MISSING)))
    gateway.receive(VALVE, *air.valve_report(False))


def test_a_browser_shows_the_nodes_and_works_the_valve(start, coordinator, clock, page):
    name, other, fetched = "<img src=x onerror=alert(1)> & Söhne", "f" * 16, []
    gateway = start(port=coordinator.port, irrigation=RULE, names={NODE: name})
    gateway.receive(other, *air.standard(0x0403, 990))
    for step in range(20):  # a degree a step, of which the forecasts see three quarters
        clock.now += 600
        coordinator.exchange(NODE, air.reading(step, (100 * step,)))
        gateway.receive(NODE, *air.forecast(step, (0, 0, 100 * step + 75, 25 if step < 10 else 24)))
    gateway.receive(NODE, *air.health())
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(gateway.url)
    expect(page.locator("#detail h2")).to_have_text(name)
    expect(page.locator("#frost strong")).to_have_text("None within 10 min")
    expect(page.locator("#nodes .chosen")).to_contain_text("19.0 → 19.8")
    expect(page.locator("#nodes .bad")).to_contain_text("silent")
    expect(page.locator("#skill td")).to_have_text(
        ["Temperature, °C", "10 min", "19", "0.250", "1.000", "75%", "53%"]
    )
    assert page.locator("img").count() == 0
    for part in ("readings", "forecasts", "band"):
        assert page.locator(f"#detail svg .{part}").bounding_box()["width"] > 300

    page.get_by_role("button", name="Open").click()
    expect(page.locator("output")).to_contain_text("token")
    page.get_by_label("Token").fill(gateway.token)
    for field in ("Token", "Minutes"):
        page.get_by_label(field).press("Enter")
    page.evaluate("refresh()")
    assert coordinator.sent.empty() and not gateway.store.decisions()
    page.get_by_role("button", name="Open").click()
    expect(page.locator("#valve")).to_contain_text("Opening not confirmed")
    assert coordinator.sent.get(timeout=20)[2][2:6] == b"\x42\x00\x70\x17"
    gateway.receive(VALVE, *air.valve_report(True))
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#valve")).to_contain_text("reported open")
    expect(page.locator("#decisions li")).to_contain_text(["not confirmed it. By hand", "Opened. By hand"])

    page.get_by_role("link", name=other).click()
    expect(page.locator("figcaption")).to_have_text("Pressure, hPa")
    gateway.__exit__()
    page.evaluate("refresh()")
    expect(page.locator("#offline")).to_be_visible()
    assert all(url.startswith((gateway.url, "data:")) for url in fetched)


def test_a_phone_shows_the_answers_first_and_clips_nothing(start, page):
    gateway = start(irrigation=RULE | {"frost_protection": True}, names={"f" * 16: "Meadow"})
    for address in (NODE, "f" * 16):
        forecast_a_frost(gateway, address)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(gateway.url)
    answers = ["Frost from about 13:30", "Likely within 6 h", "Closed", "Yes"]
    expect(page.locator(".card > strong")).to_have_text(answers)
    expect(page.locator("#frost")).to_contain_text("-4.5 °C")
    expect(page.locator("#warnings p")).to_contain_text(["Frost protection is on", "Meadow"])
    expect(page.locator("#alive")).to_be_in_viewport(ratio=1)
    expect(page.locator("#horizons tr").last.locator("td")).to_have_text(
        ["Tue 06:00", "8.0 ± 1.5", "96%", "80%"]
    )
    humidity = page.get_by_label("humidity: readings").locator(".level").all_text_contents()
    assert max(map(float, humidity)) == 100
    for media, width in (("screen", 360), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 640})
        boxes = page.locator("td, text, input, .card").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().toJSON()).filter(box => box.width)"
        )
        assert all(box["left"] >= 0 and box["right"] <= width and box["height"] >= 11 for box in boxes)


def test_old_values_and_a_hung_gateway_do_not_look_current(start, page, clock, monkeypatch):
    gateway = start(irrigation=RULE | {"frost_protection": True})
    forecast_a_frost(gateway)
    page.goto(gateway.url)
    page.get_by_role("link", name="7 days").focus()
    focused = page.evaluate_handle("document.activeElement")
    gateway.receive(NODE, *air.reading(2, (air.MISSING, 9990), mask=3))
    page.evaluate("refresh()")
    expect(page.locator("#frost")).to_contain_text("sensor gives no valid reading")
    expect(page.locator("#alive strong")).to_have_text("In doubt")
    gateway.receive(NODE, *air.reading(3, (800, 9990), mask=3))
    clock.now += 3 * 3600
    monkeypatch.setattr(service, "STALLED_TICKS", 0)
    page.evaluate("refresh()")
    assert focused.evaluate("link => link === document.activeElement")
    expect(page.locator(".card > strong")).to_have_text(["Unknown", "Unknown", "Unknown", "No"])
    expect(page.locator("#alive")).to_contain_text("stalled")
    expect(page.locator("#warnings")).to_contain_text("No frost protection")
    expect(page.locator("#nodes s")).to_have_text(["8.0", "99.9"])
    expect(page.locator("#nodes .ahead, #day svg")).to_have_count(0)

    page.evaluate("() => { AbortSignal.timeout = AbortSignal.timeout.bind(AbortSignal, 50) }")
    with gateway.store.transaction():  # every other use of the database now waits
        page.evaluate("refresh()")
        expect(page.locator("#offline")).to_be_in_viewport()
    expect(page).to_have_title("Out of date · Fieldcast")


def test_the_list_tells_a_lost_watering_and_folds_a_night_of_renewals(start, page, clock):
    gateway = start(irrigation=RULE)
    garden = Garden(gateway.store, clock)
    garden.start(frost_protection=True)
    garden.loss = 1
    garden.weather(MILD)
    garden.run(900, step=300)
    garden.loss = 0
    garden.run(300, step=100)
    for count in range(-100, -160, -1):
        garden.weather((0, 0, count, 0), counts=(count,))
        garden.run(600, step=600)
    page.goto(gateway.url)
    expect(page.locator("#decisions li")).to_have_text(
        [
            re.compile(text)
            for text in ("Opened. Frost.*Renewals: 59", "Closed", "has not confirmed it. Schedule")
        ]
    )


@pytest.mark.parametrize("day", [(3, 29), (10, 25)])
def test_the_hours_of_an_axis_stay_round_and_true_when_the_clocks_change(day):
    berlin = ZoneInfo("Europe/Berlin")
    times = datetime(2026, *day, tzinfo=berlin).timestamp() + np.array([0, 86400])
    marks = charts.draw("rain_rate", Series(times, np.zeros(2)), NOTHING, berlin).times[1:4]
    found = [f"{datetime.fromtimestamp(round(times[0] + 864 * x, -2), berlin):%H:%M}" for x, _ in marks]
    assert found == [text for _, text in marks] == ["06:00", "12:00", "18:00"]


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
    line = charts.draw("rain_rate", Series(times, values), NOTHING, None).readings
    assert line.count("M") == 2 and line.count(",") <= charts.MAX_POINTS and ",0.0" in line
