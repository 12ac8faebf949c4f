"""The embedded Celery broker: kombu's filesystem transport, made safe for several processes.

The stock transport lets a worker read a half-written message, and one empty file stops it.
Here a message appears, and is claimed, by a rename.
"""

import logging
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

logger = logging.getLogger(__name__)


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        name = f"{time.time_ns()}_{uuid.uuid4().hex}"
        draft = Path(self.data_folder_out, f"{name}.draft")
        draft.write_text(dumps(payload), encoding="utf-8")
        draft.rename(draft.with_name(f"{name}.{queue}.msg"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for message in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            claimed = message.with_suffix(".claimed")
            try:
                message.rename(claimed)
            except FileNotFoundError:
                continue  # Another worker got there first.
            try:
                payload = loads(claimed.read_text(encoding="utf-8"))
                if isinstance(payload, dict) and {"body", "properties"} <= payload.keys():
                    return payload
            except ValueError:
                pass
            finally:
                claimed.unlink()
            # Nothing is lost: the job is a database row, and the sweeper sends it again.
            logger.warning("Dropped the unreadable message %s", message.name)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
