import numpy as np
import pytest
from support.logs import sample_log

from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer
from fieldcast.trainer.auto import mixture
from fieldcast.trainer.auto.monitors import with_monitors


@pytest.mark.parametrize("block", ["training", "validation"])
def test_on_a_long_log_the_scenarios_take_turns_and_a_rare_channel_keeps_its_rows(monkeypatch, block):
    log = sample_log(0, 6000)
    log.values["humidity"] = np.where(np.arange(6000) < 150, log.values["humidity"], np.nan)
    job = Trainer(log, Settings(channel=["temperature", "humidity"]), no_bar).job
    front_end = with_monitors(job.dataset.front_end, job.dataset, 0)
    whole = mixture.mix(job, front_end).problem
    monkeypatch.setattr(mixture, "MOST_ROWS", 2000)
    monkeypatch.setattr(mixture, "_STRETCH", 32)
    part = mixture.mix(job, front_end).problem

    rows, every = (getattr(each.targets[0], block) for each in (part, whole))
    assert 0.3 < len(rows) / len(every) < 0.4
    assert set(rows % 6000) == set(every % 6000)
    np.testing.assert_array_equal(part.inputs[rows], whole.inputs[rows])
    np.testing.assert_array_equal(part.targets[0].values[rows], whole.targets[0].values[rows])
    np.testing.assert_array_equal(part.targets[1].training, whole.targets[1].training)
