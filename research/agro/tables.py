"""The agro report's tables, for the terminal and the page."""

import pandas as pd

from fieldcast.pages.table import Card, Table, label, number
from fieldcast.pipeline.settings.agro import AgroOptions, Layer
from fieldcast.research.agro.inputs import INPUTS
from fieldcast.research.agro.join import Joined
from fieldcast.research.agro.terrain import Terrain
from fieldcast.research.study.report.ranking import ALL_TARGETS
from fieldcast.research.study.report.tidy import METRIC_NAMES
from fieldcast.research.study.results import CellResult

_HEADERS = METRIC_NAMES | {"training_mean_mae": "training mean's MAE"}


def _number(value: float, decimals: int = 4) -> str:
    return number(value, f",.{decimals}f")


def answers(yields: pd.DataFrame | None, wind_ranking: pd.DataFrame | None) -> list[Card]:
    cards = []
    if yields is not None and len(yields):
        best = yields.sort_values("mae").iloc[0]
        detail = f"Its MAE is {_number(best.mae)}; the training mean's is {_number(best.training_mean_mae)}."
        cards.append(Card(f"Best for the {best.target.replace('_', ' ')}", best.model, detail))
    if wind_ranking is not None and len(ranked := wind_ranking.dropna(subset="rank")):
        best = ranked[ranked.target == ALL_TARGETS].iloc[0]
        cards.append(
            Card("Best for the wind", best.model, f"It removes {best.skill:.1%} of persistence's error.")
        )
    return cards


def terrain(site: Terrain) -> Table:
    row = [_number(value, 2) for value in (site.elevation, site.slope, site.aspect)]
    return Table("Terrain", ["elevation (m)", "slope (°)", "aspect (°)"], [row], labels=0)


def inputs(joined: Joined, sources: dict[Layer, str], options: AgroOptions) -> Table:
    rows = []
    for name, channel in INPUTS.items():
        if name in sources:
            seen = joined.observed[name]
            counts = (f"{each.count():,}" for each in (seen, joined.causal[name], joined.season[name]))
            rows.append([label(channel), sources[name], _number(seen.mean()), *counts])
        else:
            constant = options.constant.get(name, float("nan"))
            source = "a constant" if name in options.constant else "absent"
            rows.append([label(channel), source, _number(constant), "-", "-", "-"])
    headers = ["input", "source", "mean", "days observed", "days in joined", "days in season"]
    return Table("Inputs", headers, rows, labels=2)


def spread(ensemble: pd.DataFrame, options: AgroOptions) -> Table:
    """The band is often too narrow to see beside the seasons."""
    spans = {"daily": "a day", "season": f"{options.season_days} days"}
    figures = ("mean", "sd", "low", "high")
    rows = [
        [span, *(_number(ensemble[f"{name}_{each}"].mean()) for each in figures)]
        for name, span in spans.items()
    ]
    title = f"Ensemble of {options.members:,} members, averaged over the days"
    return Table(title, ["proxy over", "mean", "standard deviation", "5%", "95%"], rows)


def scores(title: str, table: pd.DataFrame, labels: list[str]) -> Table:
    figures = [name for name in _HEADERS if name in table]
    rows = [[*map(str, row[labels]), *map(_number, row[figures])] for _, row in table.iterrows()]
    return Table(title, [*labels, *(_HEADERS[name] for name in figures)], rows, len(labels))


def importance(cells: list[CellResult]) -> Table:
    rises = [(each.cell.model, rise) for each in cells for rise in each.importance.values()]
    means = pd.DataFrame([rise for _, rise in rises]).groupby([model for model, _ in rises]).mean()
    rows = [[model, *map(_number, row)] for model, row in means.iterrows()]
    return Table("Importance: the rise in held-out MAE when an input is shuffled", ["model", *means], rows)
