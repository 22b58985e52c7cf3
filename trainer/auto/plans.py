"""The model `auto`: which forecasts come from the starter, and which the search has to find."""

from collections.abc import Iterator
from dataclasses import replace

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import HOUR_S, HOURS
from fieldcast.trainer.auto import costs
from fieldcast.trainer.auto.explorer import search
from fieldcast.trainer.auto.menu import MINOR_CHANNELS
from fieldcast.trainer.draft import Draft, Fitted
from fieldcast.trainer.job import Job
from fieldcast.trainer.starter.heads import SENSORS, TEMPERATURE
from fieldcast.trainer.starter.model import day_horizons, network_draft, sensor_for
from fieldcast.trainer.starter.tuning import outdone, tuned

_FIRST_HOURS = {1, 2, 3}
_NO_GAIN, _MISLED = 0.95, 1.2  # the starter's error on a log, over persistence's
_FEWEST_DAYS = 90  # of training, to look a day ahead unasked where the starter cannot


def fit_auto(job: Job) -> list[Fitted]:
    """The first plan that fits the budget."""
    for local, network, note in plans_for(job):
        found = search(local, network, last_resort=local is job)
        if found:
            return [replace(each, notes=(note,) * bool(note)) for each in found]
    raise AssertionError("the last plan is the job itself")


def plans_for(job: Job) -> Iterator[tuple[Job, Draft | None, str]]:
    """Each is a job for the search, the network beside it, and a note for the user."""
    front_end, training = job.dataset.front_end, job.dataset.blocks.training
    cadence_s, sensor = front_end.cadence_s, sensor_for(front_end.channels)
    horizons = day_horizons(cadence_s) if job.default_horizons else job.horizons
    hourly = [each for each in horizons if HOUR_S <= each * cadence_s <= DAY_S]
    obstacle = "The budget has no room for the day ahead."
    if sensor and cadence_s <= HOUR_S and hourly and hourly[-1] * cadence_s > HOUR_S:
        least = network_draft(job.starter(sensor), front_end, hourly, job.dataset)
        if not job.with_starter:
            obstacle = "The starter is not used with --backend m2cgen."
        elif job.with_lstm and not job.default_horizons:
            obstacle = "With --with-lstm and --horizon, the starter is not used."
        elif sum(name == TEMPERATURE for name, _ in outdone(job.starter(sensor), job, _MISLED)) > HOURS // 2:
            obstacle = "The starter knows outdoor weather, and this log's temperature behaves otherwise."
        elif costs.fits(costs.count_parts(front_end, least, day_ahead=True), job.budgets):
            weights, note = tuned(job.starter(sensor), job)
            rest = [
                (name, ahead)
                for name, ahead in job.targets
                if name not in SENSORS[sensor] or ahead not in hourly
            ]
            # Whole hPa favour persistence. For other channels, one season would mislead in the rest.
            lost = {hours for name, hours in outdone(weights, job, _NO_GAIN) if name == "pressure"}
            rest += [
                ("pressure", ahead)
                for ahead in hourly
                if round(ahead * cadence_s / HOUR_S) in lost & _FIRST_HOURS
            ]
            ahead_of = tuple(sorted({ahead for _, ahead in rest})) or job.horizons
            local = replace(job, horizons=ahead_of, only=tuple(rest))
            yield local, network_draft(weights, front_end, hourly, job.dataset), note
    elif not job.default_horizons or len(horizons) == 1:
        obstacle = ""
    elif (training.stop - training.start) * cadence_s < _FEWEST_DAYS * DAY_S:
        obstacle = (
            "The log is too short to teach the day ahead, and the starter needs temperature every hour."
        )
    else:
        major = [name for name in front_end.channels if name not in MINOR_CHANNELS]
        targets = [*job.targets, *((name, ahead) for ahead in horizons[1:] for name in major)]
        yield replace(job, horizons=horizons, only=tuple(targets)), None, ""
    advice = (
        "Only the next reading is forecast; --horizon asks for more."
        if job.default_horizons
        else "All is learned from this log."
    )
    yield job, None, obstacle and f"{obstacle} {advice}"
