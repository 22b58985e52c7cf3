"""The `[gateway]` table of fieldcast.toml. The command line loads this, so it imports nothing heavy."""

import re
from datetime import time
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
MAX_NODES = 1000
MAX_RUN_MINUTES = 60  # the valve node's own limit
FROST_TEMPERATURE, RAIN_RATE, LIKELY = 0.5, 0.2, 50  # °C, mm/h and %: the page warns at these without a rule


def parse_address(text: str) -> str:
    """A radio's 64-bit address as 16 lower-case hexadecimal digits."""
    digits = re.sub(r"^0x|[: -]", "", text.lower())
    if not re.fullmatch(r"[0-9a-f]{16}", digits):
        raise ValueError("an address is 16 hexadecimal digits")
    return digits


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError) as error:
        raise ValueError("give a zone such as Europe/Berlin or UTC") from error
    return name


def _without_zone(start: time) -> time:
    if start.tzinfo:  # a bare number also arrives so, as seconds after midnight UTC
        raise ValueError('give a local time, such as "06:00"')
    return start


Address = Annotated[str, AfterValidator(parse_address)]
Topic = Annotated[str, Field(pattern=r"^[^#+/$\x00-\x1f]+(/[^#+/\x00-\x1f]+)*$", max_length=200)]
Minutes = Annotated[float, Field(ge=1, le=MAX_RUN_MINUTES)]
Percent = Annotated[float, Field(gt=0, le=100)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def refuse_without(self, needed: str, *names: str) -> None:
        """Keys that would do nothing. Writing `needed` out, even as off, shows that this is meant."""
        given = [name for name in names if name in self.model_fields_set]
        if given and needed not in self.model_fields_set:
            raise ValueError(f"{given[0]} has no effect without {needed}")


class MqttSettings(_Table):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(1883, ge=1, le=65535)
    username: str | None = None
    password: str | None = Field(None, repr=False)
    tls: bool = False
    topic: Topic = "fieldcast"
    discovery: bool = True
    discovery_topic: Topic = "homeassistant"
    zigbee2mqtt: Topic | None = None  # its base topic; setting this makes it a source of frames

    @model_validator(mode="after")
    def _takes_effect(self) -> Self:
        self.refuse_without("username", "password")
        return self


class IrrigationSettings(_Table):
    valve: Address
    sensor: Address
    times: tuple[Annotated[time, AfterValidator(_without_zone)], ...] = Field((), max_length=48)
    days: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
    minutes: Minutes = 10
    min_temperature: float = 4
    max_humidity: Percent | None = None
    max_wind_speed: float | None = Field(None, gt=0)
    look_ahead_hours: float = Field(12, gt=0)
    skip_rain_chance: Percent = LIKELY
    skip_rain_rate: float = Field(RAIN_RATE, gt=0)
    skip_rain_fallen: float = Field(5, gt=0)
    frost_protection: bool = False
    frost_chance: Percent = LIKELY
    frost_temperature: float = Field(FROST_TEMPERATURE, le=10)
    frost_lead_minutes: float = Field(30, ge=0, le=60)
    frost_minutes: Minutes = 20
    max_age_minutes: float = Field(30, ge=1, le=360)
    max_daily_minutes: float = Field(16 * 60, ge=1, le=23 * 60)  # a winter night's frost fits

    @model_validator(mode="after")
    def _takes_effect(self) -> Self:
        self.refuse_without("frost_protection", "frost_lead_minutes", "frost_minutes")
        self.refuse_without(
            "times",
            *("days", "minutes", "min_temperature", "max_humidity", "max_wind_speed"),
            *("look_ahead_hours", "skip_rain_chance", "skip_rain_rate", "skip_rain_fallen"),
        )
        runs = self.minutes if self.times else 0, self.frost_minutes if self.frost_protection else 0
        if max(runs) > self.max_daily_minutes:
            raise ValueError(f"a run of {max(runs):g} min does not fit max_daily_minutes")
        return self


class GatewaySettings(_Table):
    database: Path = Path("fieldcast.sqlite")
    host: str = Field("127.0.0.1", min_length=1)
    http_port: int = Field(8470, ge=0, le=65535)  # 0 takes any free one
    token: str | None = Field(None, pattern=r"^[!-~]{16,200}$", repr=False)
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None  # None is this computer's
    bundle: Path | None = None
    names: dict[Address, Annotated[str, Field(min_length=1, max_length=80)]] = Field({}, max_length=MAX_NODES)
    mqtt: MqttSettings | None = None
    port: str | None = None  # the XBee coordinator's serial port
    baud: int = Field(9600, ge=1200, le=1_000_000)
    irrigation: IrrigationSettings | None = None

    @field_validator("port")
    @classmethod
    def _is_the_only_source(cls, port: str | None, earlier: ValidationInfo) -> str | None:
        if port and (mqtt := earlier.data.get("mqtt")) and mqtt.zigbee2mqtt:
            raise ValueError("set port or mqtt.zigbee2mqtt, not both")
        return port

    @property
    def uses_zigbee2mqtt(self) -> bool:
        return bool(self.mqtt and self.mqtt.zigbee2mqtt)

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    def name_of(self, address: str) -> str:
        return self.names.get(address, address)
