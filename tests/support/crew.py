"""Real Celery workers and a real scheduler, forked from this process so that they start at once.

They share its database and whatever it has patched. Their broker is a Redis server of their own
when REDIS_URL is set, and otherwise the embedded one.
"""

import gc
import multiprocessing
import shutil
import socket
import subprocess
import uuid
import warnings
from contextlib import suppress

from celery import current_app
from django.db import connections
from django.test import override_settings

from portal.settings import env
from tests.support.installation import eventually, free_port
from tests.support.scope import no_scope

FORKING = multiprocessing.get_context("fork")


class Crew:
    def __init__(self, folder, sweep_every=None):
        self.folder, self.processes, self._redis = folder, [], None
        self._port = free_port() if env.str("REDIS_URL", default="") else None
        (folder / "queue").mkdir()
        sweep = dict(current_app.conf.beat_schedule["sweep"])
        sweep["schedule"] = sweep_every or sweep["schedule"]
        self._settings = override_settings(CELERY_BEAT_SCHEDULE={"sweep": sweep}, **self._broker())

    def __enter__(self):
        current_app.loader.import_default_modules()
        self._settings.enable()
        self._start_redis()
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.join()
        self._stop_redis()
        self._settings.disable()

    def fork(self, *steps):
        """Runs the functions in turn, in a new process."""

        def run():
            gc.freeze()  # Or its first collection would copy all of the parent's memory.
            with no_scope():
                for step in steps:
                    step()

        connections.close_all()
        process = FORKING.Process(target=run, daemon=True)
        process.start()
        self.processes.append(process)
        return process

    def worker(self, *faults, queue="executions"):
        """Each fault is a function that patches only this worker."""
        options = dict.fromkeys(("without_gossip", "without_mingle", "without_heartbeat"), True)

        def run():
            _forget_brokers()
            warnings.filterwarnings("ignore", "You're running the worker with superuser")
            current_app.Worker(
                hostname=uuid.uuid4().hex, pool_cls="solo", queues=[queue], quiet=True, **options
            ).start()

        return self.fork(*faults, run)

    def scheduler(self):
        def run():
            _forget_brokers()
            current_app.Beat(scheduler="celery.beat:Scheduler", quiet=True).run()

        return self.fork(run)

    def restart_broker_empty(self):
        self._stop_redis()
        for message in (self.folder / "queue").iterdir():
            message.unlink(missing_ok=True)
        self._start_redis()

    def _broker(self):
        if self._port:
            return {
                "CELERY_BROKER_URL": f"redis://127.0.0.1:{self._port}/0",
                "CELERY_BROKER_TRANSPORT": "redis",
            }
        return {
            "CELERY_BROKER_URL": "filesystem://localhost//",
            "CELERY_BROKER_TRANSPORT": "portal.broker:Transport",
            "CELERY_BROKER_TRANSPORT_OPTIONS": {
                **dict.fromkeys(("data_folder_in", "data_folder_out"), str(self.folder / "queue")),
                "control_folder": str(self.folder / "control"),
                "polling_interval": 0.05,
            },
        }

    def _start_redis(self):
        if self._port:
            assert shutil.which("redis-server"), "With REDIS_URL, these need redis-server too."
            self._redis = subprocess.Popen(
                ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""],
                cwd=self.folder,
                stdout=subprocess.DEVNULL,
            )
            eventually(self._redis_answers)

    def _redis_answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True
        return False

    def _stop_redis(self):
        if self._redis:
            self._redis.kill()
            self._redis.wait()


def _forget_brokers():
    """Celery keeps connections to the broker that this process used before."""
    current_app._after_fork()
