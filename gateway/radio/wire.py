"""ZCL frames to and from values in the channels' units. docs/internals/radio.md has the layouts."""

import struct
from dataclasses import dataclass, field

from fieldcast.forecaster import zigbee
from fieldcast.forecaster.frontend.channels import CHANNELS, MISSING, NAME_PATTERN
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.outputs import KNOWN
from fieldcast.forecaster.zigbee import Attribute, ResetCause

MAX_AGE_S = 5 * 365 * 86400
_REPORT, _WRITE_NO_RESPONSE, _OFF, _ON_WITH_TIMED_OFF = 0x0A, 0x05, 0x00, 0x42
_BOOLEAN, _UINT16, _INT16, _OCTETS = 0x10, 0x21, 0x29, 0x41
_TYPE_BYTES = {_BOOLEAN: 1, 0x20: 1, _UINT16: 2, 0x23: 4, 0x28: 1, _INT16: 2, 0x2B: 4, 0x30: 1}
_CLUSTER_COMMAND, _HAS_MANUFACTURER, _NO_DEFAULT_RESPONSE = 0x01, 0x04, 0x10
_READING, _FORECAST, _ESTIMATE = struct.Struct("<HHIIB"), struct.Struct("<HHI"), struct.Struct("<Bhh")
_DESCRIPTION, _SERIES, _POINT = struct.Struct("<Hfd"), struct.Struct("<HHH"), struct.Struct("<BIhh")
_STANDARD_CHANNELS = {standard.cluster: name for name, standard in zigbee.STANDARD.items()}


class MalformedFrameError(ValueError):
    """A frame of a cluster that the gateway reads, but not in that cluster's layout."""


@dataclass(frozen=True)
class ReadingReport:
    boot: int
    sequence: int
    age_s: int
    rain_mm: float  # the running counter
    values: dict[str, float | None]  # None: the sensor failed
    described: dict[int, int] = field(default_factory=dict)  # the other channels' counts, by code


@dataclass(frozen=True)
class Estimate:
    quantity: str
    status: Status
    value: float | None
    spread: float | None
    kind: str = zigbee.KINDS[0]


@dataclass(frozen=True)
class Description:
    """How to read a quantity's counts."""

    code: int
    name: str
    scale: float
    offset: float

    def value(self, count: int) -> float | None:
        return _in_units(count, self.scale, self.offset)

    def estimate(self, status: int, count: int, spread: int, kind: str = zigbee.KINDS[0]) -> Estimate:
        value = _in_units(count, 1, 0) if kind == KNOWN else self.value(count)
        return Estimate(self.name, Status(status), value, _in_units(spread, self.scale, 0), kind)


FIXED = {
    name: Description(
        code, name, *((CHANNELS[name].scale, CHANNELS[name].offset) if name in zigbee.MASKED else (1, 0))
    )
    for code, name in enumerate(zigbee.QUANTITIES)
}


@dataclass(frozen=True)
class Forecast:
    boot: int
    sequence: int
    horizon_s: int
    estimates: tuple[Estimate, ...]


@dataclass(frozen=True)
class SeriesReport:
    """Forecasts of one quantity, still in counts, since its node may have described it."""

    boot: int
    sequence: int
    code: int
    points: tuple[tuple[int, Status, int, int, str], ...]  # horizon in seconds, status, value, spread, kind

    def estimates(self, description: Description) -> list[tuple[int, Estimate]]:
        return [(point[0], description.estimate(*point[1:])) for point in self.points]


@dataclass(frozen=True)
class Health:
    boot: int
    battery_mv: int
    reset_cause: ResetCause
    model_hash: int
    cadence_s: int
    waiting: int
    dropped: int
    awake_ms: int


@dataclass(frozen=True)
class StandardReport:
    values: dict[str, float | None]


@dataclass(frozen=True)
class ValveReport:
    is_open: bool


Message = ReadingReport | Forecast | SeriesReport | Description | Health | StandardReport | ValveReport


def decode(cluster: int, payload: bytes) -> Message | None:
    """None for a frame that is no concern of the gateway's. Raises only MalformedFrameError."""
    if cluster not in (zigbee.FIELDCAST_CLUSTER, zigbee.ON_OFF_CLUSTER, *_STANDARD_CHANNELS):
        return None
    try:
        manufacturer = struct.unpack_from("<H", payload, 1)[0] if payload[0] & _HAS_MANUFACTURER else None
        start = 3 if manufacturer is None else 5
        if payload[start - 1] != _REPORT or payload[0] & _CLUSTER_COMMAND:
            return None
        if cluster == zigbee.FIELDCAST_CLUSTER:
            return _own_attribute(payload[start:]) if manufacturer == zigbee.MANUFACTURER else None
        return _standard_attribute(cluster, payload[start:]) if manufacturer is None else None
    except (struct.error, LookupError, ValueError) as error:
        raise MalformedFrameError(f"cluster {cluster:#06x}, {payload[:64].hex()}: {error}") from error


def encode_receipt(zcl_sequence: int, boot: int, sequence: int, time: float, utc_offset_s: int) -> bytes:
    body = struct.pack("<HHIh", boot, sequence, int(time) % 2**32, utc_offset_s // 60)
    control = _HAS_MANUFACTURER | _NO_DEFAULT_RESPONSE
    header = struct.pack("<BHBB", control, zigbee.MANUFACTURER, zcl_sequence % 256, _WRITE_NO_RESPONSE)
    return header + struct.pack("<HBB", Attribute.RECEIPT, _OCTETS, len(body)) + body


def encode_open(zcl_sequence: int, seconds: float) -> bytes:
    """There is no encoder for a plain On: every opening carries its time."""
    if not 0.1 <= seconds <= zigbee.MAX_VALVE_S:
        raise ValueError(f"a valve cannot open for {seconds} s")
    return _valve_header(zcl_sequence, _ON_WITH_TIMED_OFF) + struct.pack("<BHH", 0, int(seconds * 10), 0)


def encode_close(zcl_sequence: int) -> bytes:
    return _valve_header(zcl_sequence, _OFF)


def estimate_of(quantity: str, status: int, count: int, spread: int) -> Estimate:
    channel = CHANNELS.get(quantity)
    description = Description(0, quantity, channel.scale, channel.offset) if channel else FIXED[quantity]
    return description.estimate(status, count, spread)


def _valve_header(zcl_sequence: int, command: int) -> bytes:
    return bytes([_CLUSTER_COMMAND | _NO_DEFAULT_RESPONSE, zcl_sequence % 256, command])


def _in_units(count: int, scale: float, offset: float) -> float | None:
    return None if count == MISSING else float(f"{count / scale + offset:.12g}")


def _own_attribute(record: bytes) -> Message | None:
    attribute, kind, length = struct.unpack_from("<HBB", record)
    body = record[4:]
    if kind != _OCTETS or length != len(body):
        raise ValueError("not one octet string")
    if attribute == Attribute.READING:
        return _reading(body)
    if attribute == Attribute.FORECAST:
        return _forecast(body)
    if attribute == Attribute.SERIES:
        return _series(body)
    if attribute == Attribute.DESCRIPTION:
        return _description(body)
    if attribute == Attribute.HEALTH:
        boot, battery, cause, *rest = struct.unpack("<HHBIIHHH", body)
        return Health(boot, battery, ResetCause(cause), *rest)
    return None


def _reading(body: bytes) -> ReadingReport:
    boot, sequence, age, rain, mask = _READING.unpack_from(body)
    if age > MAX_AGE_S:
        raise ValueError("an impossible age")
    names = [name for bit, name in enumerate(zigbee.MASKED) if mask >> bit & 1]
    counts = struct.unpack_from(f"<{len(names)}h", body, _READING.size)
    values = {name: FIXED[name].value(count) for name, count in zip(names, counts, strict=True)}
    described = dict(struct.iter_unpack("<Hh", body[_READING.size + 2 * len(names) :]))
    return ReadingReport(boot, sequence, age, rain / 100, values, described)


def _description(body: bytes) -> Description:
    code, scale, offset = _DESCRIPTION.unpack_from(body)
    name = body[_DESCRIPTION.size :].decode("ascii")
    if code < zigbee.FIRST_DESCRIBED_CODE or not NAME_PATTERN.fullmatch(name) or name in zigbee.TAKEN_NAMES:
        raise ValueError("not a channel that a node may describe")
    if not (1e-30 < scale < 1e30 and abs(offset) < 1e30):
        raise ValueError("an impossible scale or offset")
    return Description(code, name, float(f"{scale:.7g}"), offset)


def _series(body: bytes) -> SeriesReport:
    boot, sequence, code = _SERIES.unpack_from(body)
    points = tuple(
        (_possible_horizon(horizon, kind := zigbee.KINDS[tag & 0xF]), Status(tag >> 4), count, spread, kind)
        for tag, horizon, count, spread in _POINT.iter_unpack(body[_SERIES.size :])
        if tag & 0xF < len(zigbee.KINDS)  # newer firmware may know more of them
    )
    return SeriesReport(boot, sequence, code, points)


def _possible_horizon(seconds: int, kind: str = zigbee.KINDS[0]) -> int:
    if seconds > MAX_AGE_S or (seconds == 0) != (kind in (KNOWN, zigbee.FROST_BELOW)):
        raise ValueError("an impossible horizon")
    return seconds


def _forecast(body: bytes) -> Forecast:
    boot, sequence, horizon = _FORECAST.unpack_from(body)
    estimates = tuple(
        estimate_of(zigbee.QUANTITIES[tag & 0xF], tag >> 4, count, spread)
        for tag, count, spread in _ESTIMATE.iter_unpack(body[_FORECAST.size :])
        if tag & 0xF < len(zigbee.QUANTITIES)  # newer firmware may know more of them
    )
    return Forecast(boot, sequence, _possible_horizon(horizon), estimates)


def _standard_attribute(cluster: int, records: bytes) -> Message | None:
    """Other makers' sensors may report further attributes around attribute 0."""
    while records:
        attribute, kind = struct.unpack_from("<HB", records)
        if attribute == 0:
            return _measured(cluster, kind, records[3:])
        records = records[3 + _TYPE_BYTES[kind] :]
    return None


def _measured(cluster: int, kind: int, data: bytes) -> Message:
    if cluster == zigbee.ON_OFF_CLUSTER:
        if kind != _BOOLEAN or data[0] > 1:
            raise ValueError("not a boolean")
        return ValveReport(bool(data[0]))
    name = _STANDARD_CHANNELS[cluster]
    standard = zigbee.STANDARD[name]
    expected, layout, missing = (_INT16, "<h", MISSING) if standard.signed else (_UINT16, "<H", 0xFFFF)
    if kind != expected:
        raise ValueError("the wrong type")
    (count,) = struct.unpack_from(layout, data)
    return StandardReport({name: None if count == missing else count / standard.scale})
