"""The header that binds the field firmware to the radio's numbers, a model and its sensors."""

from collections.abc import Sequence

from fieldcast.codegen.rendering import render
from fieldcast.forecaster import zigbee
from fieldcast.forecaster.channels import CHANNELS
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.outputs import SPREAD, VALUE

# The SparkFun weather meter kit: rain for each tip of its bucket, and wind run for each closure.
TIP_MM, CLOSURE_M = 0.2794, 2.4 / 3.6
OUTBOX_BYTES = 3000
_NO_SPREAD = -1


def valve_settings() -> str:
    return render("field_settings.h.j2", "", zigbee=zigbee, model=None)


def node_settings(model: Forecaster, adapters: Sequence[str], pulses: bool, max_awake_ms: int) -> str:
    spreads = {
        (each.channel.name, each.horizon): at for at, each in enumerate(model.outputs) if each.kind == SPREAD
    }
    forecasts = [
        (
            each.horizon * model.front_end.cadence_s,
            zigbee.QUANTITIES.index(each.channel.name if each.kind == VALUE else each.kind),
            at,
            spreads.get((each.channel.name, each.horizon), _NO_SPREAD) if each.kind == VALUE else _NO_SPREAD,
        )
        for at, each in enumerate(model.outputs)
        if each.kind != SPREAD
    ]
    return render(
        "field_settings.h.j2",
        "",
        zigbee=zigbee,
        model=model,
        channels=CHANNELS,
        input_mask=sum(1 << zigbee.QUANTITIES.index(channel.name) for channel in model.front_end.inputs),
        forecasts=sorted(forecasts),
        adapters=adapters,
        pulses=pulses,
        max_awake_ms=max_awake_ms,
        outbox_bytes=OUTBOX_BYTES,
        TIP_MM=TIP_MM,
        CLOSURE_M=CLOSURE_M,
    )
