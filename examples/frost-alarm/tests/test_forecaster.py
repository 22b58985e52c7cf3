from pathlib import Path

BUNDLE = Path(__file__).parents[1] / "out" / "starter.fieldcast"
LOG = None  # the bundled sample; name your own log here


def test_it_leaves_room_for_the_alarm_and_beats_the_latest_reading(board):
    result = board.replay(BUNDLE, LOG, scenario="clean")
    result.assert_flash("16KB")
    result.assert_ram(1024)
    result.assert_latency("10ms")
    result.assert_mae(temperature_low=1.5)
    result.assert_beats_persistence("temperature", "temperature_low")


def test_it_copes_with_a_noisy_sensor_that_drops_readings(board):
    board.replay(BUNDLE, LOG, scenario="combined").assert_beats_persistence("temperature")
