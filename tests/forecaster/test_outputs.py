from dataclasses import replace

from support.logs import front_end_of

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.outputs import RAIN, VALUE, arrange, list_outputs


def test_a_gauge_and_the_starter_give_one_chance_of_rain_for_a_horizon():
    requests = [(RAIN, "rain_rate", 6, 1), (RAIN, "temperature", 6, 1), (RAIN, "temperature", 18, 1)]
    outputs = arrange(front_end_of("temperature", "rain_rate"), requests)
    assert [(each.name, each.channel.name, each.results) for each in outputs] == [
        ("rain_chance_6", "rain_rate", (0,)),
        ("rain_chance_18", "temperature", (1,)),
    ]


def test_a_channel_of_the_users_keeps_its_name():
    air = CHANNELS["temperature"]
    front_end = replace(front_end_of("temperature"), inputs=(air, replace(air, name="temperature_low")))
    outputs = list_outputs(front_end, [(name, 72) for name in front_end.channels], extremes=True)
    assert [each.kind for each in outputs if each.name == "temperature_low_72"] == [VALUE]
    assert "temperature_high_72" in [each.name for each in outputs]


def test_a_single_reading_has_no_low_or_high():
    daily = replace(front_end_of("temperature"), cadence_s=86400)
    assert len(list_outputs(daily, [("temperature", 1)], extremes=True)) == 1
