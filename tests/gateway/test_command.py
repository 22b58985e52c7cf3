import argparse
import subprocess
import sys

import numpy as np
import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE
from support.garden import ask
from support.synthetic import SOIL, random_bundle

import fieldcast
from fieldcast.cli import gateway
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.gateway.radio.wire import decode
from fieldcast.gateway.store import export
from fieldcast.reader.log import read_log


def run(*words):
    gateway.add_arguments(parser := argparse.ArgumentParser())
    parser.add_argument("--config")  # as the main parser does for every command
    return gateway.main(**vars(parser.parse_args(map(str, words))))


def weather(dataset, rows):
    """The sample's last readings, as a node with the model's sensors would send them."""
    inputs = dataset.front_end.inputs
    mask = sum(1 << list(CHANNELS).index(channel.name) for channel in inputs)
    counts = dataset.front_end.encode(dataset.log.values)[-rows:]
    return counts, [air.reading(at, row, mask) for at, row in enumerate(counts.tolist())]


def test_the_export_trains_with_no_settings(store, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "BATCH", 400)
    counts, frames = weather(dataset, 1500)
    for at, frame in enumerate(frames):
        store.add_reading(NODE, decode(*frame), START + 600 * at)
    assert run("--database", tmp_path / "field.sqlite", "--export", tmp_path / "log.csv") == 0
    log = read_log(tmp_path / "log.csv")
    np.testing.assert_array_equal(log.times, START + 600 * np.arange(1500))
    np.testing.assert_array_equal(dataset.front_end.encode(log.values), counts)
    fieldcast.train(tmp_path / "log.csv", model="ridge", out=tmp_path / "out")
    assert (tmp_path / "out/ridge.fieldcast").exists()


def test_the_export_names_its_choices_and_keeps_a_bare_rain_counter(store, tmp_path):
    times = range(1_792_881_000, 1_792_899_000, 600)  # across the end of summer time
    for at in range(30):
        for address in (NODE, VALVE):
            store.add_reading(address, decode(*air.reading(at, (at,), rain=50 * at)), times[at])
    (config := tmp_path / "fieldcast.toml").write_text(
        f'[gateway]\ndatabase = "field.sqlite"\ntimezone = "Europe/Berlin"\nnames.0x{NODE.upper()} = "Mast"'
    )
    with pytest.raises(InputError, match=f"--node: {VALVE}, Mast"):
        run("--config", config, "--export", tmp_path / "log.csv")
    with pytest.raises(InputError, match="database itself"):
        run("--config", config, "--export", tmp_path / "field.sqlite")
    run("--config", config, "--export", tmp_path / "log.csv", "--node", "Mast")
    log = read_log(tmp_path / "log.csv")
    assert log.times.tolist() == list(times) and log.utc_offset_s == 3600
    np.testing.assert_allclose(log.values["rain_rate"][1:], 3)


def test_the_gateway_forecasts_as_the_node_would_unless_the_node_does(
    start, bundles, dataset, clock, tmp_path
):
    model = bundles["ridge"].forecaster
    gateway = start(bundle=bundles["ridge"].save(tmp_path / "ridge.fieldcast"))
    counts, frames = weather(dataset, 30)
    plain = "00158d0001aabbcc"
    for at, frame in enumerate(frames):
        clock.now = START + 600 * at
        gateway.receive(NODE, *frame)
        gateway.receive(VALVE, *frame)
        gateway.receive(VALVE, *air.forecast(0, (0, 0, 1, 1)))
        gateway.receive(plain, *air.standard(0x0402, int(counts[at, 0])))
        clock.now += 30
        gateway.tick()
    expected = model.forecast(START + 600 * np.arange(30), counts).values[-1]
    made = {forecast.quantity: forecast.value for forecast in gateway.store.latest_forecasts(NODE)}
    assert made == pytest.approx(
        {
            out.channel.name: float(out.to_values(count))
            for out, count in zip(model.outputs, expected, strict=True)
        }
    )
    assert not any(forecast.by_gateway for forecast in gateway.store.forecasts(VALVE))
    usable = {each.quantity: each.usable for each in gateway.store.latest_forecasts(plain)}
    assert usable == {"temperature": pytest.approx(counts[-1, 0] / 100, abs=2)}


def test_a_users_own_channel_is_forecast_and_drawn(start, tmp_path):
    bundle = random_bundle(5, features=5, trees=0)
    gateway = start(bundle=bundle.save(tmp_path / "soil.fieldcast"))
    model, count = bundle.forecaster, SOIL.count((SOIL.low + SOIL.high) / 2)
    gateway.receive(NODE, *air.description(300, "soil", SOIL.scale, SOIL.offset))
    gateway.receive(NODE, *air.reading(1, (), mask=0, described=[(300, count)]))
    gateway.tick()
    counts = [[count if channel == SOIL else air.MISSING for channel in model.front_end.inputs]]
    values = model.forecast(np.array([START]), np.array(counts, np.int16)).values[0]
    expected = [
        float(out.to_values(at)) for out, at in zip(model.outputs, values, strict=True) if out.channel == SOIL
    ]
    made = [each.value for each in gateway.store.latest_forecasts(NODE) if each.quantity == "soil"]
    assert made and made == pytest.approx(expected) and "<b>Soil</b> <span" in ask(gateway, "/")[1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("colour = 1", "gateway.colour: there is no such setting"),
        ('token = "hunter2"', "gateway.token"),
        ('timezone = "Mars/Olympus"', "Europe/Berlin"),
        ('mqtt = {topic = "a/#"}', "gateway.mqtt.topic"),
        ('port = "x"\nmqtt = {zigbee2mqtt = "z", username = "u", password = "hunter2"}', "not both"),
        ('irrigation = {valve = "1", sensor = "2"}', "16 hexadecimal digits"),
        (f'irrigation = {{valve = "{VALVE}", sensor = "{NODE}", minutes = 61}}', "minutes.*60"),
        (f'irrigation = {{valve = "{VALVE}", sensor = "{NODE}", times = [6]}}', "06:00"),
        (f'irrigation = {{valve = "{VALVE}", sensor = "{NODE}", frost_minutes = 9}}', "without frost_prot"),
        (f'irrigation = {{valve = "{VALVE}", sensor = "{NODE}", minutes = 9}}', "without times"),
        (f'irrigation = {{valve="{VALVE}", sensor="{NODE}", times=["06:00"], max_daily_minutes=9}}', "fit"),
        ('mqtt.password = "hunter2"', "without username"),
        ("baud = 19200", "without port"),
        ("", "no radio"),
    ],
)
def test_bad_settings_are_named_without_their_secrets(tmp_path, table, message):
    (config := tmp_path / "fieldcast.toml").write_text(f"[gateway]\n{table}")
    with pytest.raises(InputError, match=message) as caught:
        run("--config", config)
    assert "hunter2" not in str(caught.value) and list(tmp_path.iterdir()) == [config]


@pytest.mark.parametrize(("table", "answer"), [("", "false"), ('mqtt.zigbee2mqtt = "zigbee2mqtt"', "true")])
def test_the_converter_leaves_receipts_to_a_gateway_that_listens(tmp_path, table, answer):
    (config := tmp_path / "fieldcast.toml").write_text(f"[gateway]\n{table}")
    run("--config", config, "--converter", tmp_path / "fieldcast.mjs")
    assert f"GATEWAY_SENDS_RECEIPTS = {answer};" in (tmp_path / "fieldcast.mjs").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--demo --port x", "--port does not go with --demo"),
        ("--demo --bundle x", "--bundle does not go with --demo"),
        ("--demo --database field.sqlite", "field.sqlite exists"),
        ("--export log.csv --http-port 80", "--http-port does not go with --export"),
        ("--converter a.mjs --database field.sqlite", "--database does not go with --converter"),
    ],
)
def test_a_flag_that_cannot_take_effect_is_refused(store, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        run(*words.split())


def test_the_arguments_load_nothing_heavy():
    heavy = "{'flask', 'paho', 'digi.xbee', 'numba', 'pandas'}"
    script = f"import sys, fieldcast.cli.gateway; sys.exit(' '.join({heavy} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", script], check=True)
