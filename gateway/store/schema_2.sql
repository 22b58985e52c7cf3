-- Takes schema 1 to schema 2, in which new channels and kinds of forecast are rows, not columns.
ALTER TABLE readings ADD COLUMN others TEXT; -- JSON: the channels that have no column
-- What forecasts.quantity stands for.
CREATE TABLE quantities (id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, UNIQUE (name, kind));
INSERT INTO quantities VALUES
    (0, 'temperature', 'value'), (1, 'humidity', 'value'), (2, 'pressure', 'value'),
    (3, 'wind_speed', 'value'), (4, 'wind_direction', 'value'), (5, 'rain_rate', 'value'),
    (6, 'rain_daily', 'value'), (7, 'dew_point', 'value'), (8, 'frost', 'value'), (9, 'rain', 'value');
-- How to read the counts of the channels that a node has described.
CREATE TABLE descriptions (
    node INTEGER NOT NULL REFERENCES nodes,
    code INTEGER NOT NULL,
    name TEXT NOT NULL,
    scale REAL NOT NULL,
    offset REAL NOT NULL,
    UNIQUE (node, code)
);
ALTER TABLE decisions ADD COLUMN confirmed INTEGER; -- whether the valve reported it done
