-- Schema 1. It never changes: each later schema is a file of changes to the one before.
-- Times are seconds since 1970 UTC, and values are in the channels' units.
-- Every key starts with the node and the time, so that no query reads more than the span it asks for.
CREATE TABLE nodes (
    id INTEGER PRIMARY KEY,
    address TEXT NOT NULL UNIQUE,
    heard INTEGER NOT NULL,
    last_stored INTEGER, -- the time of the reading that arrived last
    health TEXT, -- JSON
    valve_open INTEGER
);
CREATE TABLE readings (
    node INTEGER NOT NULL REFERENCES nodes,
    time INTEGER NOT NULL,
    boot INTEGER NOT NULL, -- with the sequence, -1 for standard reports
    sequence INTEGER NOT NULL,
    age_s INTEGER NOT NULL,
    rain_mm REAL, -- the running counter
    temperature REAL,
    humidity REAL,
    pressure REAL,
    wind_speed REAL,
    wind_direction REAL,
    rain_rate REAL,
    rain_daily REAL,
    dew_point REAL,
    PRIMARY KEY (node, time, boot, sequence)
) WITHOUT ROWID;
CREATE TABLE forecasts (
    node INTEGER NOT NULL REFERENCES nodes,
    time INTEGER NOT NULL, -- of the reading that it was made from
    horizon_s INTEGER NOT NULL,
    quantity INTEGER NOT NULL, -- its code on the air
    status INTEGER NOT NULL,
    value REAL,
    spread REAL,
    by_gateway INTEGER NOT NULL,
    PRIMARY KEY (node, time, horizon_s, quantity)
) WITHOUT ROWID;
CREATE TABLE orders (valve TEXT PRIMARY KEY, state TEXT NOT NULL); -- JSON
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    action TEXT NOT NULL,
    reason TEXT NOT NULL
);
