"""A gateway process on the time in a file. It kills itself while it stores the given reading."""

import os
import signal
import sqlite3
import sys
import time

import numpy as np

from fieldcast.gateway import service
from fieldcast.gateway.service import Gateway
from fieldcast.gateway.settings import GatewaySettings

settings, clock_file, fatal, moment = sys.argv[1:]
readings, armed = 0, False


def trace(statement):
    global readings, armed
    if "INTO readings" in statement:
        readings += 1
        armed = readings == int(fatal)
    if armed and moment == "before the commit" and statement.startswith("COMMIT"):
        os.kill(os.getpid(), signal.SIGKILL)


def connect(*arguments, real=sqlite3.connect, **options):
    connection = real(*arguments, **options)
    connection.set_trace_callback(trace)
    return connection


def send(*arguments, real=Gateway._send):
    if armed:
        os.kill(os.getpid(), signal.SIGKILL)
    real(*arguments)


sqlite3.connect, Gateway._send = connect, send
service.TICK_S = 3600  # only the test ticks, while virtual time stands still
clock = np.memmap(clock_file, np.float64, "r")
with Gateway(GatewaySettings.model_validate_json(settings), lambda: float(clock[0])) as gateway:
    print("ready", flush=True)
    for _ in sys.stdin:
        gateway.tick()
        print("ticked", flush=True)
    time.sleep(0.1)
