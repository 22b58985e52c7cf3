from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn import metrics
from support.browser import assert_readable_everywhere, opened

from fieldcast.forecaster.files.record import RECORD
from fieldcast.pages.exports import as_latex
from fieldcast.pages.table import Table
from fieldcast.research.study.report import (
    accuracy_plots,
    footprint_plot,
    heat_maps,
    tables,
    write_study_report,
)
from fieldcast.research.study.report.ranking import ALL_TARGETS, rank_models
from fieldcast.research.study.report.tidy import score_table
from fieldcast.research.study.report.views import horizon_views
from fieldcast.research.study.results import BoardCost, Cell, CellResult, StudyResults, TargetForecasts

CLEAN = Cell("mast", 0, 0, "clean", 0.0, 0.0, 1.0, "clean", 1, "")
MISSING = {"scenario": "missing:0.2", "missing": 0.2}
ROWS = 900
TRUTH, NOISE, OTHER_NOISE = np.random.default_rng(0).normal(size=(3, ROWS))
ODD_NAME = r"=1+1 <b>$\bad{$ & 50%"


def erring(errors, naive=NOISE, circular=False):
    truth = TRUTH[: len(errors)]
    return TargetForecasts(
        "°" if circular else "°C", circular, truth, truth + errors, truth + naive[: len(errors)]
    )


def cell(model, errors, naive=NOISE, **place):
    return CellResult(replace(CLEAN, model=model, **place), targets={"temperature": erring(errors, naive)})


def ranked(cells, scenario="clean", target=ALL_TARGETS):
    ranking = rank_models(cells)
    return ranking[(ranking.target == target) & (ranking.scenario == scenario)].set_index("model")


def view_of(cells, costs=()):
    return horizon_views(StudyResults("", cells, list(costs)), score_table(cells), rank_models(cells))[0]


def test_scores_agree_with_scikit_learn_and_abstentions_count_as_persistence():
    target = erring(0.5 * OTHER_NOISE)
    forecast, truth = target.forecast.copy(), target.truth.copy()
    forecast[:100], truth[-50:] = np.nan, np.nan
    cells = [CellResult(CLEAN, targets={"Wind U": replace(target, truth=truth, forecast=forecast)})]
    row = score_table(cells).iloc[0]
    pair = truth[:-50], np.r_[target.persistence[:100], forecast[100:-50]]
    assert (row.rows, row.abstained) == (ROWS - 50, 100)
    assert row.mae == pytest.approx(metrics.mean_absolute_error(*pair))
    assert row.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert row.r2 == pytest.approx(metrics.r2_score(*pair))
    assert ranked(cells).skill.iloc[0] == pytest.approx(row.skill)


def test_a_direction_errs_the_shorter_way_round():
    target = TargetForecasts("°", True, *(np.full(ROWS, angle) for angle in (355.0, 5.0, 15.0)))
    cells = [CellResult(CLEAN, targets={"wind_direction": target})]
    assert score_table(cells).mae[0] == pytest.approx(10)
    assert ranked(cells).skill.iloc[0] == pytest.approx(0.5)


def test_pairing_tells_a_small_steady_gap_from_a_tie():
    errors = {"best": NOISE, "steadily_worse": 1.01 * NOISE, "equal": 1.01 * NOISE[::-1]}
    ranking = ranked([cell(model, each, naive=OTHER_NOISE) for model, each in errors.items()])
    assert ranking.tied_with_best.to_dict() == {"best": True, "equal": True, "steadily_worse": False}
    assert ranking.skill_high["steadily_worse"] > ranking.skill_low["best"]


def test_intervals_cover_the_true_skill_under_self_correlated_errors():
    random, covered = np.random.default_rng(1), []
    for _ in range(150):
        own, naive = lfilter([1], [1, -0.8], random.normal(size=(2, ROWS)))
        row = ranked([cell("model", 0.7 * own, naive)]).iloc[0]
        covered.append(row.skill_low < 0.3 < row.skill_high)
    assert 0.86 < np.mean(covered) < 0.99


def test_folds_and_stations_narrow_an_interval_but_repeated_seeds_do_not():
    def width(field, values):
        row = ranked([cell("model", OTHER_NOISE, **{field: value}) for value in values]).iloc[0]
        return row.skill_high - row.skill_low

    alone = width("seed", [0])
    assert width("seed", range(4)) == pytest.approx(alone)
    assert max(width("fold", range(4)), width("station", "abcd")) < 0.65 * alone


def test_a_lead_that_rests_on_one_seed_is_a_tie():
    cells = [cell("lucky", size * NOISE, seed=seed) for seed, size in enumerate((0.4, 0.85, 0.85))]
    cells += [cell("steady", 0.8 * NOISE, seed=seed) for seed in range(3)]
    assert ranked(cells).tied_with_best.to_dict() == {"lucky": True, "steady": True}


def test_too_few_rows_give_no_interval_and_no_winner():
    ranking = ranked([cell("good", 0.1 * NOISE[:12]), cell("poor", NOISE[:12])])
    assert ranking.skill_low.isna().all() and ranking.tied_with_best.all()


@pytest.mark.parametrize(("errors", "leader"), [(NOISE[::-1], "sturdy"), (NOISE, "brittle")])
def test_the_loss_from_clean_settles_a_tie_but_not_a_clear_gap(errors, leader):
    cells = [cell("brittle", 0.4 * NOISE), cell("sturdy", 0.75 * NOISE)]
    cells += [cell("brittle", 0.8 * NOISE, **MISSING), cell("sturdy", 0.825 * errors, **MISSING)]
    ranking = ranked(cells, "missing:0.2")
    assert list(ranking.index) == ["brittle", "sturdy"] and list(ranking.index[ranking.leading]) == [leader]
    assert list(ranking.loss_from_clean) == pytest.approx([1, 0.1])


@pytest.mark.parametrize(
    "failed",
    [
        CellResult(replace(CLEAN, model="partial", fold=1), "Timed out."),
        cell("partial", NOISE + np.inf, fold=1),
    ],
)
def test_a_model_that_lacks_a_fold_has_no_rank(failed):
    cells = [cell("partial", 0.1 * NOISE), failed, cell("whole", NOISE), cell("whole", NOISE, fold=1)]
    assert ranked(cells)["rank"].fillna(0).to_dict() == {"whole": 1, "partial": 0}
    assert score_table(cells).error.count() == 1
    view = view_of(cells)
    assert view.by_target(view.scores, "mae").temperature.isna().to_dict() == {
        "whole": False,
        "partial": True,
    }


def test_rare_rain_and_no_rain_leave_the_ranking_finite():
    shower = np.where(np.arange(ROWS) < 5, 1.0, 0)
    targets = {
        "shower": erring(shower / 2, shower),
        "dry": erring(NOISE, 0 * NOISE),
        "air": erring(NOISE / 2),
    }
    row = ranked([CellResult(CLEAN, targets=targets)]).iloc[0]
    assert row.skill == pytest.approx(0.5) and np.isfinite([row.skill_low, row.skill_high]).all()


def test_heat_maps_run_from_the_least_to_the_greatest():
    figure = heat_maps.by_target(view_of([cell(f"m{size}", size * NOISE) for size in (1, 2, 5)]))
    mae, _, r2 = (axes.collections[0].get_array().ravel().tolist() for axes in figure.axes[:3])
    assert mae == pytest.approx([0, 0.25, 1]) and r2 == pytest.approx([1, 21 / 24, 0])


def test_degradation_is_against_clean_persistence_and_keeps_the_trainings_apart():
    cells = [cell("model", 0.5 * NOISE), cell("model", 1.5 * NOISE, 2 * NOISE, **MISSING)]
    cells.append(cell("model", 0.75 * NOISE, 2 * NOISE, **MISSING, trained_on="missing:0.2"))
    panels = accuracy_plots.degradation(view_of(cells)).axes
    curves = [{line.get_label(): list(line.get_ydata().round(6)) for line in axes.lines} for axes in panels]
    assert curves == [{"model": [0.5, end], "persistence": [1, 2]} for end in (1.5, 0.75)]


def test_the_front_leaves_out_a_model_that_does_not_fit_and_shows_its_size():
    cells = [cell("small", 0.8 * NOISE), cell("large", 0.5 * NOISE)]
    costs = [
        BoardCost("mast", 1, "small", "uno", "c", True, 900),
        BoardCost("mast", 1, "large", "uno", "c", False, 70000),
    ]
    flash = footprint_plot.front(view_of(cells, costs)).axes[0]
    (front,) = (line for line in flash.lines if line.get_label() == "best that fits")
    assert list(front.get_xdata()) == [900] and "70,000 B" in [text.get_text() for text in flash.texts]


@pytest.mark.parametrize(
    ("rival", "verdict"), [(1.05 * NOISE, "is significant"), (1.01 * NOISE[::-1], "not significant")]
)
def test_the_best_model_under_faults_need_not_be_the_best_on_clean_data(rival, verdict):
    cells = [cell("brittle", 0.1 * NOISE), cell("sturdy", NOISE)]
    for scenario in ("missing:0.2", "noise:0.1"):
        cells += [cell("brittle", rival, scenario=scenario), cell("sturdy", NOISE, scenario=scenario)]
    (card,) = tables.fault_winners(view_of(cells))
    assert card.answer == "sturdy" and verdict in card.detail


def test_latex_keeps_names_as_text():
    text = as_latex([Table("5%", ["a_b"], [[r"[x] \input{y} & $"]])])
    assert r"\caption{5\%}" in text and r"a\_b \\" in text
    assert r"{[}x{]} \textbackslash{}input\{y\} \& \$ \\" in text


def test_a_full_report_is_self_contained_and_keeps_names_as_text(tmp_path):
    cells = [
        replace(
            cell(model, size * NOISE, station=ODD_NAME, **place),
            targets={"wind_direction": erring(size * NOISE, circular=True)},
            importance={"wind_direction": {ODD_NAME: 0.7, "lag": 0.3}},
        )
        for model, size in ((ODD_NAME, 0.5), ("ridge", 0.8))
        for place in ({}, MISSING, {**MISSING, "trained_on": "missing:0.2"})
    ]
    cells.append(CellResult(replace(CLEAN, model="svr"), "@timed <i>out</i>"))
    costs = [BoardCost(ODD_NAME, 1, "ridge", "uno", "c", False, 70000, 300)]
    report = write_study_report(StudyResults(ODD_NAME, cells, costs), tmp_path)

    with opened(report.html_path) as page:
        text, injected = page.inner_text("body"), page.locator("b, i").count()
        links = {link.get_attribute("href") for link in page.locator("a[download]").all()}
        assert_readable_everywhere(page, figures=9)
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert links == files - {"report.html", RECORD}
    assert "Best under faults, trained on that scenario" in text
    assert f"{ODD_NAME} has the lowest error" in text and "@timed <i>out</i>" in text and not injected
    assert [path.read_bytes()[:4] for path in tmp_path.glob("study-figures/*.pdf")] == [b"%PDF"] * 9
    written = pd.read_csv(report.csv_path)
    assert set(written.model) == {"'" + ODD_NAME, "ridge", "svr"}
    assert list(written.error.dropna()) == ["'@timed <i>out</i>"]
    assert pd.read_csv(tmp_path / "costs.csv").flash_bytes.max() == 70000
    assert report.summary[-1].rows == [["svr", "@timed <i>out</i>", "1"]]


def test_scores_do_not_depend_on_the_order_or_the_timing_of_cells(tmp_path):
    cells = [cell("ridge", np.roll(NOISE, fold + 1), fold=fold) for fold in range(3)]
    write_study_report(StudyResults("", cells), tmp_path / "a")
    write_study_report(StudyResults("", [replace(each, train_s=2.0) for each in cells[::-1]]), tmp_path / "b")
    files = (path for path in (tmp_path / "a").rglob("*.*"))
    differing = {
        path.name
        for path in files
        if path.read_bytes() != (tmp_path / "b" / path.relative_to(tmp_path / "a")).read_bytes()
    }
    assert differing == {"costs.csv", "report.html", RECORD}


def test_figures_without_data_are_left_out_even_after_a_larger_study(tmp_path):
    write_study_report(StudyResults("", [cell("ridge", OTHER_NOISE, **MISSING, horizon=6)]), tmp_path)
    assert {path.stem for path in tmp_path.glob("study-figures/*")} == {"ranking-h6", "residuals-h6"}
    report = write_study_report(StudyResults("", [CellResult(CLEAN, "Out of memory.")]), tmp_path)
    assert not list(tmp_path.glob("study-figures/*"))
    assert "Out of memory." in report.html_path.read_text(encoding="utf-8")


def test_forecasting_no_rain_shows_no_skill():
    showers = (np.arange(400) % 20 == 0) * 5.0
    targets = {"rain_rate": TargetForecasts("mm/h", False, showers, np.zeros(400), np.roll(showers, 1))}
    cells = [CellResult(Cell("north", 0, 0, "clean", 0, 0, 1, "clean", 1, "dry"), targets=targets)]
    assert list(score_table(cells).skill) == [0] and list(rank_models(cells).skill) == [0, 0]
