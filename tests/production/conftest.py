"""Real processes against the test database: a Redis of the test's own, Celery workers and beat."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import redis
from django.db import connection

from tests.conftest import ROOT
from tutor_site import celery_app


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Processes:
    """Starts processes, each in a group of its own so that a worker's children die with it."""

    def __init__(self, folder):
        self.folder, self.running = folder, []
        self.environment = os.environ | {
            "DJANGO_SETTINGS_MODULE": "tests.production.settings",
            "KT_TEST_DATABASE": str(connection.settings_dict["NAME"]),
            "KT_TEST_FOLDER": str(folder),
            "C_FORCE_ROOT": "1",
        }

    def start(self, name, *command, **environment):
        with (self.folder / f"{name}.log").open("a") as log:
            options = {"cwd": ROOT, "stdout": log, "stderr": log, "start_new_session": True}
            self.running.append(subprocess.Popen(command, env=self.environment | environment, **options))
        return self.running[-1]

    def python(self, name, *arguments, **environment):
        return self.start(name, sys.executable, *arguments, **environment)

    def celery(self, name, *arguments):
        return self.python(name, "-m", "celery", "--app", "tutor_site", *arguments, "--loglevel", "INFO")

    def worker(self, name="worker"):
        flags = ["--pool", "prefork", "--concurrency", "1", "--prefetch-multiplier", "1", "--hostname", name]
        process = self.celery(name, "worker", *flags, "--without-mingle", "--without-gossip")
        wait_until(lambda: " ready." in self.log(name))
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def kill(self, process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.running.remove(process)


@pytest.fixture
def processes(live, tmp_path):
    started = Processes(tmp_path)
    yield started
    for process in list(started.running):
        started.kill(process)
    for log in tmp_path.glob("*.log"):
        print(f"--- {log.name}\n{log.read_text()[-4000:]}")


class Broker:
    def __init__(self, processes):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url, self.processes = f"redis://127.0.0.1:{self.port}/0", processes

    def start(self):
        arguments = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--dir", self.processes.folder]
        self.process = self.processes.start("redis", "redis-server", *arguments)
        wait_until(self.answers)

    def answers(self):
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False

    def kill(self):
        self.processes.kill(self.process)


@pytest.fixture
def broker(processes, settings, monkeypatch):
    """A Redis that keeps nothing, which this process and those that it starts use as their broker."""
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    started = Broker(processes)
    started.start()
    processes.environment["CELERY_BROKER_URL"] = started.url
    monkeypatch.setenv("CELERY_BROKER_URL", started.url)
    settings.CELERY_TASK_ALWAYS_EAGER = False
    assert not celery_app.conf.task_always_eager
    return started
