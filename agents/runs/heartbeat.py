"""Keeps a lease while its holder waits for a model, which may take longer than a lease lasts."""

import contextvars
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DatabaseError, connections

from tenants.jobs.leases import LEASE_TIME, Lease, LeaseLost

logger = logging.getLogger(__name__)


@contextmanager
def kept_alive(lease: Lease) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(LEASE_TIME.total_seconds() / 5):
            try:
                lease.keep_alive()
            except LeaseLost:
                return  # The holder finds out when it next writes.
            except DatabaseError as error:
                logger.warning("The lease of job %s was not renewed: %s", lease.job.pk, error)
            finally:
                connections.close_all()

    # The copied context carries the tenant's scope.
    threading.Thread(target=contextvars.copy_context().run, args=[beat], daemon=True).start()
    try:
        yield
    finally:
        done.set()
