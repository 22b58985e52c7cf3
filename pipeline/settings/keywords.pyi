"""Each command's settings as keywords. Written by tools/write_keywords.py."""

from collections.abc import Mapping, Sequence
from datetime import time
from pathlib import Path
from typing import Literal, TypedDict

class ReadKeywords(TypedDict, total=False):
    columns: Mapping[str, str | float]
    units: Mapping[str, str]
    date_order: Literal["dmy", "mdy", "ymd"] | None
    time_format: str | None
    timezone: str | None
    station: str | float | None
    sheet: str | float | None
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    missing: Sequence[str | float]
    every: str | None

class RunKeywords(ReadKeywords, total=False):
    model: str | Sequence[str]
    horizon: str | float | Sequence[str | float]
    channel: str | Sequence[str]
    limits: Mapping[str, str | Sequence[float]]
    rain_day_start: str | time
    train_on: str
    train_site: str | Path | Sequence[str | Path]
    history: float
    refit: bool
    seed: int
    clock: bool
    with_lstm: bool
    frost_below: float
    board: str | Sequence[str]
    max_flash: str | int | None
    max_ram: str | int | None
    max_latency: str | float | None
    backend: str | Sequence[str]
    layout: Literal["auto", "speed", "balanced", "size"]
    prefix: str
    port: str | None
    scenario: str | Sequence[str]
    start: str | None
    end: str | None
    baseline: str | Path | None
    max_regression: float
    retrain: bool | None

class TrainKeywords(ReadKeywords, total=False):
    model: str | Sequence[str]
    horizon: str | float | Sequence[str | float]
    channel: str | Sequence[str]
    limits: Mapping[str, str | Sequence[float]]
    rain_day_start: str | time
    train_on: str
    train_site: str | Path | Sequence[str | Path]
    history: float
    refit: bool
    seed: int
    clock: bool
    with_lstm: bool
    frost_below: float
    board: str | Sequence[str]
    max_flash: str | int | None
    max_ram: str | int | None
    max_latency: str | float | None
    layout: Literal["auto", "speed", "balanced", "size"]
    sensor: str | Sequence[str]

class ExportKeywords(TypedDict, total=False):
    format: Literal["library", "esphome"]
    backend: str | Sequence[str]
    layout: Literal["auto", "speed", "balanced", "size"]
    prefix: str

class BuildKeywords(TypedDict, total=False):
    app: Literal["replay", "node", "valve"]
    sensor: str | Sequence[str]
    board: str | Sequence[str]
    max_flash: str | int | None
    max_ram: str | int | None
    max_latency: str | float | None
    backend: str | Sequence[str]
    layout: Literal["auto", "speed", "balanced", "size"]
    prefix: str

class FlashKeywords(TypedDict, total=False):
    app: Literal["replay", "node", "valve"]
    sensor: str | Sequence[str]
    board: str | Sequence[str]
    max_flash: str | int | None
    max_ram: str | int | None
    max_latency: str | float | None
    backend: str | Sequence[str]
    layout: Literal["auto", "speed", "balanced", "size"]
    prefix: str
    port: str | None

class HilKeywords(ReadKeywords, total=False):
    board: str | Sequence[str]
    max_flash: str | int | None
    max_ram: str | int | None
    max_latency: str | float | None
    backend: str | Sequence[str]
    layout: Literal["auto", "speed", "balanced", "size"]
    prefix: str
    port: str | None
    scenario: str | Sequence[str]
    start: str | None
    end: str | None
    baseline: str | Path | None
    max_regression: float
    seed: int

class DegradeKeywords(ReadKeywords, total=False):
    scenario: str | Sequence[str]
    start: str | None
    end: str | None
    seed: int

class SimulateKeywords(ReadKeywords, total=False):
    board: str | Sequence[str]
    sensor: str | Sequence[str]
    scenario: str | Sequence[str]
    start: str | None
    end: str | None
    seed: int

class StudyKeywords(ReadKeywords, total=False):
    preset: str
    model: str | Sequence[str]
    scenario: str | Sequence[str]
    retrain: bool | None
    horizon: str | float | Sequence[str | float]
    site: str | Path | Sequence[str | Path]
    channel: str | Sequence[str]
    target: str | Sequence[str]
    feature: str | Sequence[str]
    last: int | None
    split: str
    folds: int
    seed: int
    seeds: int
    limits: Mapping[str, str | Sequence[float]]
    rain_day_start: str | time
    clock: bool
    with_lstm: bool
    board: str | Sequence[str]
    max_flash: str | int | None
    max_ram: str | int | None
    max_latency: str | float | None
    layout: Literal["auto", "speed", "balanced", "size"]
    timeout: float
    jobs: int | None
    scheduler: str | None

class AgroKeywords(ReadKeywords, total=False):
    latitude: float | None
    longitude: float | None
    layer: Mapping[str, str | Path]
    scale: Mapping[str, float]
    offset: Mapping[str, float]
    nodata: Mapping[str, float]
    constant: Mapping[str, float]
    delay: Mapping[str, int]
    hold_days: int
    weight: Mapping[str, float]
    penalty: float
    penalty_below: float
    penalty_above: float
    sigma: float
    correlation_days: float
    members: int
    sweep: float | Sequence[float]
    season_days: int
    learner: (
        Literal["agro-rf", "agro-mlp", "paper-gb", "agro-hybrid"]
        | Sequence[Literal["agro-rf", "agro-mlp", "paper-gb", "agro-hybrid"]]
    )
    wind: bool
    last: int | None
    seed: int
    timeout: float
    jobs: int | None
    scheduler: str | None
