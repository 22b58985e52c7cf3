"""The exported component in the real ESPHome, which tools/install-esphome.sh installs."""

import json
import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from docs.pages import ROOT, blocks
from support.bundles import starter
from support.logs import START, sample_log

import fieldcast

PROGRAMS = ROOT / "build/hubs/esphome/bin"
HOUR = 3600
SILENT = -999.0
# In place of the C library's, so that a test sets the time of ESPHome's own time source.
CLOCK = '#include <ctime>\nint set_time;\nextern "C" time_t time(time_t *) noexcept { return set_time; }\n'
NODE = """
esphome: {name: bench, includes: [clock.h, clock.cpp]}
host:
logger: {level: INFO}
mdns: {disabled: true}
external_components: [source: components]
time: [{platform: host, timezone: UTC}]
fieldcast: {id: node, temperature: t, humidity: h, pressure: p, outputs: {humidity_3h: false}}
sensor:
  - {platform: template, id: t, update_interval: never, unit_of_measurement: °F}
  - {platform: template, id: h, update_interval: never, unit_of_measurement: "%"}
  - {platform: template, id: p, update_interval: never, unit_of_measurement: kPa}
api:
  port: PORT
  batch_delay: 0ms
  actions:
    - action: feed
      variables: {seconds: int, fahrenheit: float, percent: float, kilopascals: float}
      then:
        lambda: |-
          set_time = seconds;
          if (fahrenheit != -999) id(t).publish_state(fahrenheit);
          if (percent != -999) id(h).publish_state(percent);
          if (kilopascals != -999) id(p).publish_state(kilopascals);
    - action: sleep_an_hour
      then: {lambda: "id(node).set_sleep(3600);"}
"""
SECRETS = f"wifi_ssid: garden\nwifi_password: not a real one\napi_key: {'Q' * 43}=\n"


def esphome(*arguments, folder):
    return subprocess.run(
        [PROGRAMS / "esphome", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": f"{os.environ['PATH']}:{PROGRAMS}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )


@pytest.fixture(scope="module")
def bundle():
    if not (PROGRAMS / "esphome").exists():
        pytest.skip("Run tools/install-esphome.sh.")
    return starter(every="1h")


@pytest.fixture(scope="module")
def compiled(bundle, tmp_path_factory):
    folder = fieldcast.export(bundle, format="esphome", out=tmp_path_factory.mktemp("esphome"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "clock.h").write_text("extern int set_time;\n")
    (folder / "clock.cpp").write_text(CLOCK)
    (folder / "bench.yaml").write_text(NODE.replace("PORT", str(port)), "utf-8")
    built = esphome("compile", "bench.yaml", folder=folder)
    assert built.returncode == 0, built.stdout
    assert "warning:" not in built.stdout
    return str(next(folder.rglob("program"))), port


@pytest.fixture
def play(compiled, tmp_path):
    def play(*boots):
        played = subprocess.run(
            [PROGRAMS / "python", "-P", Path(__file__).with_name("esphome_client.py")],
            input=json.dumps([*compiled, boots]),
            env=os.environ | {"ESPHOME_PREFDIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert played.returncode == 0, played.stderr
        return json.loads(played.stdout)

    return play


def feed(seconds, celsius, percent, hectopascals, *, publishes=True):
    values = {"fahrenheit": celsius * 1.8 + 32, "percent": percent, "kilopascals": hectopascals / 10}
    return "feed", {"seconds": int(seconds), **values}, publishes


def hourly_log(bundle, rows):
    channels, log = bundle.forecaster.front_end.inputs, sample_log(-6 * rows)
    values = np.column_stack([log.values[each.name][::6] for each in channels]).round(2)
    return START + HOUR * np.arange(rows), values


def reference(bundle, times, values):
    model = bundle.forecaster
    counts = [each.to_counts(values[:, at]) for at, each in enumerate(model.front_end.inputs)]
    forecasts = model.forecast(times, np.column_stack(counts))
    return {each.name: each.to_values(forecasts.values[:, at]) for at, each in enumerate(model.outputs)}


def output_of(entity):
    """At a reading an hour, the hours in an entity's name are the readings in its output's."""
    words = entity.lower().split()
    if words[0] == "chance":
        return f"{words[2]}_chance_{words[-2]}"
    if words[1] == "spread":
        return f"{words[0]}_{words[-2]}_spread"
    return "_".join(word for word in words if word not in ("in", "within", "h"))


def assert_equal(shown, expected):
    numeric = set(shown[-1]) - {"Forecast status", "Hourly forecast"}
    assert set(expected) - set(map(output_of, numeric)) == {
        "humidity_3",
        *(f"temperature_hour_{hour}" for hour in range(1, 25)),
    }
    for name in numeric:  # to a tenth of a count
        actual = [state[name] for state in shown]
        np.testing.assert_allclose(actual, expected[output_of(name)], rtol=0, atol=1e-3, err_msg=name)
    hours = np.column_stack([expected[f"temperature_hour_{hour}"] for hour in range(1, 25)])
    for state, row in zip(shown, hours, strict=True):
        assert len(state["Hourly forecast"]) <= 255
        assert json.loads(state["Hourly forecast"])["temperature"] == pytest.approx(row[~np.isnan(row)])


def test_it_gives_the_references_forecasts_through_faults_a_reboot_and_a_power_cut(bundle, play):
    times, values = hourly_log(bundle, 64)
    times[50:] += 7 * HOUR  # the power is off
    values[10, 1] = values[32:39, 2] = values[40:47] = np.nan
    calls = [feed(time, *row) for time, row in zip(times, values, strict=True)]
    for _, arguments, _ in calls[32:39]:
        arguments["kilopascals"] = SILENT
    between = feed(times[4] + 60, 30, 30, 900, publishes=False)
    after_reboot = feed(times[27] + 60, *values[27])

    shown = play(
        ([*calls[:5], between, *calls[5:28]], "terminate"),
        ([after_reboot, *calls[28:50]], "kill"),
        (calls[50:], "terminate"),
    )

    assert shown.pop(28)["Temperature in 1 h"] == pytest.approx(values[27, 0], abs=3)
    assert_equal(shown, reference(bundle, times, values))
    assert [json.loads(state["Hourly forecast"])["time"] for state in shown] == list(times)
    statuses = [shown[at]["Forecast status"] for at in (0, 30, 38, 46)]
    assert statuses == ["warming_up", "ok", "degraded", "invalid"]


def test_a_sleeping_node_counts_its_hours_without_the_time(bundle, play):
    times, values = hourly_log(bundle, 5)
    wakes = [
        ([("sleep_an_hour", {}, False), feed(0, *row, publishes=False)], "terminate") for row in values[:4]
    ]
    (shown,) = play(*wakes, ([feed(START, *values[4])], "terminate"))
    times[:4] -= START
    assert shown["Hours known"] == reference(bundle, times, values)["hours_known"][-1] > 3


def test_a_damaged_history_starts_afresh(bundle, play, tmp_path):
    times, values = hourly_log(bundle, 6)
    calls = [feed(time, *row) for time, row in zip(times, values, strict=True)]
    play((calls[:3], "terminate"))
    kept = tmp_path / "bench.prefs"
    this = bundle.model_hash("fixed", "auto").to_bytes(4, "little")
    assert this in kept.read_bytes()
    kept.write_bytes(kept.read_bytes().replace(this, b"else"))  # as another model leaves it
    assert_equal(play((calls[3:], "terminate")), reference(bundle, times[3:], values[3:]))


ESP8266 = {
    "esp32:\n  board: esp32dev": "esp8266:\n  board: d1_mini",
    "sda: 21": "sda: 4",
    "scl: 22": "scl: 5",
}
TIME = "time:\n  - platform: homeassistant"


@pytest.mark.parametrize(
    ("edits", "accepted", "said"),
    [
        ({}, True, "Chance of frost within 12 h"),
        (
            ESP8266 | {TIME: "deep_sleep: {run_duration: 20s, sleep_duration: 1h}"},
            True,
            "restore_from_flash: true",
        ),
        ({"pressure: outdoor_pressure": "pressure: outdoor_humidity"}, False, "has the unit '%'"),
        ({TIME: "deep_sleep: {sleep_duration: 3h}"}, False, "a reading every 3600 s"),
        ({TIME: "deep_sleep:"}, False, "Add a time source"),
    ],
    ids=["esp32", "sleeping esp8266", "wrong unit", "long sleep", "untimed sleep"],
)
def test_esphome_checks_the_guides_node(bundle, edits, accepted, said, tmp_path):
    fieldcast.export(bundle, format="esphome", out=tmp_path / "forecast")
    guide = blocks(ROOT / "docs/guides/esphome.md")
    node = "".join(text for _, text, _ in guide if text.startswith(("esphome:", "external_components:")))
    for old, new in edits.items():
        assert old in node
        node = node.replace(old, new)
    (tmp_path / "garden.yaml").write_text(node, "utf-8")
    (tmp_path / "secrets.yaml").write_text(SECRETS)
    checked = esphome("config", "garden.yaml", folder=tmp_path)
    assert (checked.returncode == 0) == accepted, checked.stdout
    assert said in checked.stdout


def test_esphome_accepts_the_example_of_a_model_with_wind_and_rain(bundle, bundles, tmp_path):
    fieldcast.export(bundles["ridge"], format="esphome", out=tmp_path)
    checked = esphome("config", "example.yaml", folder=tmp_path)
    assert checked.returncode == 0, checked.stdout
