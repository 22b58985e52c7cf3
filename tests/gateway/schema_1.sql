-- A database as schema 1 wrote it. Every later Fieldcast must open it, so it never changes.
PRAGMA application_id = 1178814295;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE decisions ( id INTEGER PRIMARY KEY, time INTEGER NOT NULL, action TEXT NOT NULL, reason TEXT NOT NULL );
INSERT INTO "decisions" VALUES(1,1781503200,'open','By hand. Open for 10 min.');
CREATE TABLE forecasts ( node INTEGER NOT NULL REFERENCES nodes, time INTEGER NOT NULL, horizon_s INTEGER NOT NULL, quantity INTEGER NOT NULL, status INTEGER NOT NULL, value REAL, spread REAL, by_gateway INTEGER NOT NULL, PRIMARY KEY (node, time, horizon_s, quantity) ) WITHOUT ROWID;
INSERT INTO "forecasts" VALUES(1,1781503200,600,0,0,21.8,0.3,0);
CREATE TABLE nodes ( id INTEGER PRIMARY KEY, address TEXT NOT NULL UNIQUE, heard INTEGER NOT NULL, last_stored INTEGER, health TEXT, valve_open INTEGER );
INSERT INTO "nodes" VALUES(1,'0013a20041117e01',1781503200,1781503200,'{"boot": 1, "battery_mv": 3712, "reset_cause": 4, "model_hash": 3237998146, "cadence_s": 600, "waiting": 3, "dropped": 2, "awake_ms": 180}',NULL);
INSERT INTO "nodes" VALUES(2,'0013a20041117d02',1781503200,NULL,NULL,1);
CREATE TABLE orders (valve TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO "orders" VALUES('0013a20041117d02','{"cause": "manual", "given": 1781503200, "until": 1781503800, "confirmed": true, "zcl_sequence": 1, "last_start": null, "paused_until": 0}');
CREATE TABLE readings ( node INTEGER NOT NULL REFERENCES nodes, time INTEGER NOT NULL, boot INTEGER NOT NULL, sequence INTEGER NOT NULL, age_s INTEGER NOT NULL, rain_mm REAL, temperature REAL, humidity REAL, pressure REAL, wind_speed REAL, wind_direction REAL, rain_rate REAL, rain_daily REAL, dew_point REAL, PRIMARY KEY (node, time, boot, sequence) ) WITHOUT ROWID;
INSERT INTO "readings" VALUES(1,1781503200,1,1,0,0.0,21.5,64.0,NULL,NULL,NULL,NULL,NULL,NULL);
COMMIT;
