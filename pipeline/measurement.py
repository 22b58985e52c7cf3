"""What a replay measured."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fieldcast.forecaster.bundle import Budget, Bundle
from fieldcast.forecaster.frontend.timeline import Event
from fieldcast.forecaster.outputs import VALUE, Output

if TYPE_CHECKING:
    from fieldcast.hil.build.image import Firmware
    from fieldcast.hil.replay import Replay
    from fieldcast.trainer.risk_scores import ChanceScore, SwitchScore
    from fieldcast.trainer.rules import RuleScore
    from fieldcast.trainer.scores import Comparison, Score

Errors = dict[Output, tuple[float | None, float | None]]  # the MAE, and persistence's


def subject_of(output: Output) -> str:
    """Its name without the horizon."""
    return output.name.rpartition("_")[0]


@dataclass(frozen=True, eq=False)
class Measurement:
    """One firmware under one scenario."""

    bundle: Bundle
    backend: str
    scenario: str
    firmware: "Firmware"
    replay: "Replay"
    emulated: bool
    wrong_steps: np.ndarray
    budget: Budget
    tiers: dict[str, np.ndarray]  # per step, for each channel that switches
    switching: dict[str, "SwitchScore"]
    comparisons: list["Comparison"] = field(default_factory=list)  # per value
    chances: list["ChanceScore"] = field(default_factory=list)
    extremes: dict[Output, "Score"] = field(default_factory=dict)  # the lows and highs
    rules: dict[Output, "RuleScore"] = field(default_factory=dict)  # for the values, lows and highs
    scored_before_refit: bool = False
    retrained: list["Score"] | None = None  # per output, of the model trained on this scenario

    @property
    def model(self) -> str:
        return self.bundle.training.model

    @property
    def name(self) -> str:
        return f"{self.model}-{self.backend}-{self.firmware.board.name}"

    @property
    def ram_bytes(self) -> int:
        return self.replay.ram_bytes(self.firmware)

    @cached_property
    def scores(self) -> list["Score"]:
        return [comparison.score() for comparison in self.comparisons]

    @property
    def errors(self) -> "Errors":
        outputs = self.bundle.forecaster.value_outputs
        scores = dict(zip(outputs, self.scores, strict=True)) | self.extremes
        return {output: (score.mae, score.persistence_mae) for output, score in scores.items()}

    @property
    def overruns(self) -> list[str]:
        return self.budget.overruns(
            self.firmware.flash_bytes, self.ram_bytes, int(self.replay.step_counts.max())
        )

    @property
    def unfamiliar_steps(self) -> int:
        return int(np.count_nonzero(self.replay.events & Event.UNFAMILIAR))

    @property
    def switching_cost(self) -> dict[str, float | None]:
        """The mean step with all channels fast, with any robust, and while one switches."""
        if not self.tiers:
            return {}
        tiers, counts = np.array(list(self.tiers.values())), self.replay.step_counts
        steps = {
            "fast": ~tiers.any(axis=0),
            "robust": tiers.any(axis=0),
            "switching": np.diff(tiers, prepend=0).any(axis=0),
        }
        return {name: float(counts[rows].mean()) if rows.any() else None for name, rows in steps.items()}

    def result(self, horizon: int) -> dict[str, Any]:
        """An entry of report.json."""
        firmware, replay = self.firmware, self.replay

        def by_channel(scores: list["Score"], figure: str) -> dict[str, Any]:
            pairs = zip(self.comparisons, scores, strict=True)
            return {
                each.channel.name: getattr(score, figure) for each, score in pairs if each.horizon == horizon
            }

        rules = {
            output.channel.name: rule
            for output, rule in self.rules.items()
            if (output.kind, output.horizon) == (VALUE, horizon)
        }
        figures = ("mae", "persistence_mae", "skill", "rmse", "r2", "rows", "abstained", "coverage", "spread")
        return {
            "model": self.model,
            "backend": self.backend,
            "board": firmware.board.name,
            "scenario": self.scenario,
            "horizon": horizon,
            "horizon_s": horizon * self.bundle.forecaster.front_end.cadence_s,
            "trained_on": self.bundle.training.trained_on,
            "emulated": self.emulated,
            "steps": len(replay.events),
            "mismatches": len(self.wrong_steps),
            "elf": str(firmware.elf),
            "flash_bytes": firmware.flash_bytes,
            "ram_bytes": self.ram_bytes,
            "static_ram_bytes": firmware.static_ram_bytes,
            "state_bytes": replay.state_bytes,
            "stack_bytes": replay.stack_bytes,
            "image_flash_bytes": firmware.image_flash_bytes,
            "image_ram_bytes": firmware.image_ram_bytes,
            "step_mean": float(replay.step_counts.mean()),
            "step_p99": float(np.quantile(replay.step_counts, 0.99)),
            "step_max": int(replay.step_counts.max()),
            "model_mean": float(replay.model_counts.mean()),
            "step_unit": firmware.board.step_unit,
            "energy_estimate_uj": firmware.board.estimate_microjoules(float(replay.step_counts.mean())),
            "scored_from": "the model before its refit, on the host"
            if self.scored_before_refit
            else "the board",
            **{figure: by_channel(self.scores, figure) for figure in figures},
            "rule": {name: rule.name for name, rule in rules.items()},
            "rule_mae": {name: rule.mae for name, rule in rules.items()},
            "extremes": {
                subject_of(output): {figure: getattr(score, figure) for figure in figures[:-2]}
                | {"rule": self.rules[output].name, "rule_mae": self.rules[output].mae}
                for output, score in self.extremes.items()
                if output.horizon == horizon
            },
            "unfamiliar_steps": self.unfamiliar_steps,
            "budget": asdict(self.budget),
            "chances": {each.kind: asdict(each) for each in self.chances if each.horizon == horizon},
            "switching": {name: asdict(score) for name, score in self.switching.items()},
            "step_mean_by_tier": self.switching_cost,
            "retrained_mae": by_channel(self.retrained, "mae") if self.retrained else None,
        }
