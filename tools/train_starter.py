"""Trains the starter's weights for every sensor, and writes them with their credits.

The corpus is a folder of hourly logs, NAME.csv.gz, with an index.csv that gives each one's name, publisher
and licence. Each log has temperature, humidity and pressure; those with a gauge teach the chance of rain.
"""

import argparse
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from fieldcast.reader.log import read_log
from fieldcast.trainer.starter.corpus import STEPS, train_weights
from fieldcast.trainer.starter.heads import SENSORS

CREDITS = """# The starter's data

The weights in this folder were trained on hourly readings from these stations. The readings themselves are
not part of Fieldcast. A † marks a licence that was taken from a copy and not checked at its publisher.

| Station | Publisher | Licence |
|---|---|---|
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", type=Path)
parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "trainer" / "starter")
parser.add_argument("--without", nargs="+", default=[], metavar="STATION", help="keep these for a test")
parser.add_argument("--sensor", nargs="+", default=list(SENSORS), choices=SENSORS)
parser.add_argument("--steps", type=int, default=STEPS)
arguments = parser.parse_args()

index = pd.read_csv(arguments.corpus / "index.csv")
if unknown := set(arguments.without) - set(index["name"]):
    parser.error(f"the corpus has no station {', '.join(sorted(unknown))}")
# Users may ship the weights under any licence, which a share-alike one would not allow.
index = index[~index["name"].isin(arguments.without) & ~index["licence"].str.contains("-SA")]
logs = [read_log(arguments.corpus / f"{name}.csv.gz") for name in index["name"]]
trained = Parallel(-1, backend="threading")(
    delayed(train_weights)(logs, each, arguments.steps) for each in arguments.sensor
)
arguments.out.mkdir(parents=True, exist_ok=True)
for sensor, weights in zip(arguments.sensor, trained, strict=True):
    weights.save(arguments.out / f"{sensor}.npz")
rows = (f"| {row.name} | {row.publisher} | {row.licence} |\n" for row in index.itertuples())
(arguments.out / "CREDITS.md").write_text(CREDITS + "".join(rows), encoding="utf-8")
