"""The header that binds the field firmware to the radio's numbers, a model and its sensors."""

import struct
import zlib
from codecs import BOM_UTF8
from collections.abc import Sequence

from fieldcast.codegen.rendering import render
from fieldcast.forecaster import zigbee
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.channels import CHANNELS, Channel
from fieldcast.forecaster.on_air import SentOutput, sent_outputs

# The SparkFun weather meter kit: rain for each tip of its bucket, and wind run for each closure.
TIP_MM, CLOSURE_M = 0.2794, 2.4 / 3.6
OUTBOX_BYTES = 3000
SAVE_EVERY_S = 6 * 3600  # a Mega is awake for up to 3.4 ms for each byte of the state
_NO_OUTPUT = -1
_READING_START = 22  # the bytes of a reading's frame before its counts


def valve_settings() -> str:
    return render("field_settings.h.j2", "", zigbee=zigbee, model=None)


def own_sensor_source(text: bytes, channels: Sequence[str]) -> bytes:
    """The user's C++, with its functions declared so that the node's C can call them."""
    declarations = "".join(f'extern "C" float measure_{name}();\n' for name in channels)
    return f"#include <Arduino.h>\n{declarations}#line 1\n".encode() + text.removeprefix(BOM_UTF8)


def radio_codes(model: Forecaster) -> dict[str, int]:
    """A described channel's code follows from its description, so a new model's counts are never misread."""
    codes = {name: code for code, name in enumerate(zigbee.QUANTITIES)}
    inputs, first = model.front_end.inputs, zigbee.FIRST_DESCRIBED_CODE
    for channel in (each for each in inputs if each.name not in zigbee.MASKED):
        code = first + zlib.crc32(_description(channel)) % (2**16 - first)
        if channel.name in zigbee.TAKEN_NAMES or code in codes.values():
            raise InputError(
                f"A node cannot send a channel named {channel.name}. Train it under another name."
            )
        codes[channel.name] = code
    if (
        _READING_START + sum(2 if each.name in zigbee.MASKED else 4 for each in inputs)
        > zigbee.MAX_FRAME_BYTES
    ):
        raise InputError(
            f"A reading of {len(inputs)} channels does not fit one radio frame. Use --channel for fewer."
        )
    return codes


def _description(channel: Channel) -> bytes:
    return struct.pack("<fd", channel.scale, channel.offset) + channel.name.encode()


def _forecast_entries(sent: Sequence[SentOutput], codes: dict[str, int]) -> list[tuple[int, ...]]:
    """In the order of sending, so that those which share a frame are neighbours."""
    ranked = []
    for each in sent:
        code, kind = codes[each.quantity], zigbee.KINDS.index(each.kind)
        is_series = kind > 0 or code >= zigbee.FIRST_DESCRIBED_CODE
        rank = each.kind in zigbee.HOURLY_KINDS, is_series, code * is_series
        places = (_NO_OUTPUT if at is None else at for at in (each.value, each.spread))
        ranked.append((rank, (each.horizon_s, code, kind, *places)))
    return [entry for _, entry in sorted(ranked)]


def node_settings(
    model: Forecaster, adapters: Sequence[str], pulses: bool, max_awake_ms: int, measured: Sequence[str] = ()
) -> str:
    """`measured` are the channels that the user's own functions give."""
    codes, inputs = radio_codes(model), list(enumerate(model.front_end.inputs))
    masked = sorted((codes[each.name], at) for at, each in inputs if each.name in zigbee.MASKED)
    described = [
        (at, codes[each.name], _description(each)) for at, each in inputs if each.name not in zigbee.MASKED
    ]
    return render(
        "field_settings.h.j2",
        "",
        zigbee=zigbee,
        model=model,
        channels=CHANNELS,
        input_mask=sum(1 << code for code, _ in masked),
        masked=[at for _, at in masked],
        described=described,
        measured=measured,
        forecasts=_forecast_entries(sent_outputs(model), codes),
        save_every_s=SAVE_EVERY_S,
        adapters=adapters,
        pulses=pulses,
        max_awake_ms=max_awake_ms,
        outbox_bytes=OUTBOX_BYTES,
        TIP_MM=TIP_MM,
        CLOSURE_M=CLOSURE_M,
    )
