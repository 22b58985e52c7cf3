import gzip
from dataclasses import replace
from functools import cache

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.sources import SAMPLE
from fieldcast.pipeline.trainer import Trainer
from fieldcast.reader.log import read_log

START = 1_700_006_400  # a midnight
CADENCE = 600


@cache
def sample_log(start=None, stop=None):
    if (start, stop) == (None, None):
        return read_log(SAMPLE)
    log, rows = sample_log(), slice(start, stop)
    return replace(log, times=log.times[rows], values={name: each[rows] for name, each in log.values.items()})


def write_end_of_sample(path, rows):
    header, *lines = gzip.decompress(SAMPLE.read_bytes()).splitlines(keepends=True)
    path.write_bytes(b"".join([header, *lines[-rows:]]))
    return path


def dataset_of(log, **settings):
    return Trainer(log, Settings(**settings), no_bar).dataset


def front_end_of(*inputs, derived=(), **settings):
    channels = [tuple(CHANNELS[name] for name in names) for names in (inputs, derived)]
    unfilled = FrontEnd(CADENCE, *channels, {}, **settings)
    return replace(unfilled, fills=dict.fromkeys(unfilled.components, 500))


def on_the_beat(rows):
    return START + CADENCE * np.arange(1, rows + 1)
