"""Holds a run's results against those of a stored report.json."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from fieldcast.forecaster.errors import InputError
from fieldcast.report.records import Check, Report

_COSTS = ("flash_bytes", "ram_bytes", "step_mean", "step_max")
_PROMISED_OUTSIDE = 0.1


class _Extreme(BaseModel):
    mae: FiniteFloat | None


class _Warnings(BaseModel):
    false_alarms: int | None = None


class _Chance(BaseModel):
    """Reports from before onsets were counted have none of these."""

    onsets: int | None = None
    onsets_warned: int = 0
    model: _Warnings


class _Result(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    model: str
    backend: str
    board: str
    scenario: str
    horizon_s: int
    flash_bytes: int
    ram_bytes: int
    step_mean: float
    step_max: int
    mae: dict[str, float | None]
    extremes: dict[str, _Extreme] = {}
    coverage: dict[str, float | None] = {}
    chances: dict[str, _Chance] = {}

    @property
    def replay(self) -> str:
        return f"{self.model}-{self.backend}-{self.board}, {self.scenario}"

    def figures(self) -> Iterator[tuple[str, float | None]]:
        yield from ((name, getattr(self, name)) for name in _COSTS)
        errors = self.mae | {name: each.mae for name, each in self.extremes.items()}
        yield from ((f"mae of {name}, {self.horizon_s} s ahead", mae) for name, mae in errors.items())
        ahead = f"{self.horizon_s} s ahead"
        for name, inside in self.coverage.items():
            # An interval that holds more than it promises may shrink to its promise.
            outside = None if inside is None else max(1 - inside, _PROMISED_OUTSIDE)
            yield f"share of {name} outside its interval, {ahead}", outside
        for kind, chance in self.chances.items():
            if chance.onsets is not None:
                yield f"{kind} onsets missed, {ahead}", chance.onsets - chance.onsets_warned
                yield f"false {kind} alarms, {ahead}", chance.model.false_alarms


class _Block(BaseModel):
    rows: int
    first: str
    last: str


class _Stored(BaseModel):
    splits: list[_Block] = Field(min_length=1)
    results: list[_Result] = Field(min_length=1)

    def figures(self) -> dict[str, dict[str, float | None]]:
        replays: dict[str, dict[str, float | None]] = {}
        for result in self.results:
            replays.setdefault(result.replay, {}).update(result.figures())
        return replays


@dataclass(frozen=True)
class Baseline:
    path: Path
    stored: _Stored
    allowance: float

    @classmethod
    def load(cls, path: Path, allowance: float, out: Path) -> "Baseline":
        if path.resolve() == (out / "report.json").resolve():
            raise InputError(f"This run would overwrite the baseline {path}. Copy it to another folder.")
        try:
            return cls(
                path,
                _Stored.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace")),
                allowance,
            )
        except OSError as error:
            raise InputError(f"Cannot read the baseline {path}: {error.strerror}.") from error
        except ValidationError as error:
            fault = error.errors()[0]
            cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
            raise InputError(f"The baseline {path} is not a report.json from run or hil: {cause}.") from error

    def compare(self, report: Report) -> tuple[list[Check], str]:
        """A check for each replay, and the figures that changed as Markdown."""
        current = _Stored.model_validate(report.to_json())
        stored, measured = self.stored.figures(), current.figures()
        shared = [replay for replay in measured if replay in stored]
        if current.splits[-1] != self.stored.splits[-1] or not shared:
            cause = "was measured on other readings" if shared else "holds none of these replays"
            problem = f"The baseline {self.path} {cause}. Store this run's report.json in its place."
            return [Check("baseline", "is comparable", problem)], problem + "\n"
        checks, rows = [], []
        for replay in shared:
            worse = []
            for name, before in stored[replay].items():
                after = measured[replay].get(name)
                if after == before or before is None:
                    continue
                regressed = after is None or after > before * (1 + self.allowance)
                change = f"{after / before - 1:+.1%}" if before and after is not None else "-"
                was, now = _figure(before), _figure(after)
                rows.append(_row(replay, name, was, now, change, "**worse**" if regressed else ""))
                if regressed:
                    worse.append(f"{name} went from {was} to {now}")
            failure = f"{replay}: {'; '.join(worse)}." if worse else ""
            checks.append(Check(replay, "keeps the baseline", failure))
        header = [_row("replay", "figure", "baseline", "now", "change", ""), "|---|---|--:|--:|--:|---|"]
        lines = header + rows if rows else ["No figure differs from the baseline."]
        for label, one, other in (("Not run", stored, measured), ("Not in the baseline", measured, stored)):
            if alone := [_text(replay) for replay in one if replay not in other]:
                lines += ["", f"{label}: {'; '.join(alone)}."]
        return checks, "\n".join(lines) + "\n"


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.4g}"


def _row(*cells: str) -> str:
    return f"| {_text(cells[0])} | {_text(cells[1])} | {' | '.join(cells[2:])} |"


def _text(name: str) -> str:
    """Names come from a file, so they go in a code span, which nothing in them can end."""
    return "`" + " ".join(name.replace("`", " ").replace("|", " ").split()) + "`"
