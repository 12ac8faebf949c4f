"""Runs a parser in a child process with limits, so that no file can end the caller's process.

A few kilobytes of a workbook, an archive or a PDF can ask for gigabytes, and native code aborts
when it cannot have them. The child imports only the function's own module, so keep those light.
"""

import io
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, TypeVar

T = TypeVar("T")

_ROOT = Path(__file__).resolve().parents[2]
_CHILD = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import _main; _main()"
# Each child may use all of its memory, so a process runs only a few at a time.
_SLOTS = threading.BoundedSemaphore(2)
_heartbeat: ContextVar[Callable[[], None]] = ContextVar("heartbeat", default=lambda: None)


class LimitExceeded(Exception):
    """The child ran out of memory or of processor time, or crashed."""


class SharedFile:
    """An open file that a child can be given, and that many readers can read at once."""

    def __init__(self, path: Path | None = None) -> None:
        """Without a path, it creates an unnamed file, which a crash does not leave behind."""
        with path.open("rb") if path else tempfile.TemporaryFile() as file:
            self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)

    @property
    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def reader(self) -> IO[bytes]:
        return io.BufferedReader(_Reader(self), 2**16)

    def writer(self) -> IO[bytes]:
        return open(self.descriptor, "wb", closefd=False)


class _Reader(io.RawIOBase):
    """Keeps a position of its own, since all who share a descriptor share its position."""

    def __init__(self, file: SharedFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._file.descriptor, [buffer], self._position)
        self._position += count
        return count


@contextmanager
def heartbeat(beat: Callable[[], None]) -> Iterator[None]:
    """Calls `beat` every second while a child runs, so that a job can keep its lease."""
    token = _heartbeat.set(beat)
    try:
        yield
    finally:
        _heartbeat.reset(token)


def run_isolated(
    call: Callable[[], T], *, memory_bytes: int, seconds: int, files: tuple[SharedFile, ...] = ()
) -> T:
    """Returns or raises what `call` does. It is pickled, and `files` are those that it uses."""
    request = SharedFile()
    with request.writer() as stream:
        pickle.dump((memory_bytes, seconds), stream)
        pickle.dump(call, stream)
        stream.seek(0)
    with (
        _SLOTS,
        subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-c", _CHILD, str(_ROOT)],
            stdin=request.descriptor,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A parser's warnings may quote the file.
            pass_fds=[file.descriptor for file in files],
        ) as child,
    ):
        try:
            outcome = _output_of(child)
        finally:
            child.kill()
    if child.returncode < 0:
        raise LimitExceeded
    if child.returncode:
        raise RuntimeError(f"The child process for {call!r:.100} did not start or answer.")
    result, error = pickle.loads(outcome)  # noqa: S301
    if error:
        raise error
    return result


def _output_of(child: "subprocess.Popen[bytes]") -> bytes:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=1)[0]
        _heartbeat.get()()


def _main() -> None:
    outcome: tuple[Any, Exception | None]
    memory_bytes, seconds = pickle.load(sys.stdin.buffer)  # noqa: S301
    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_CPU, seconds)
    if sys.platform == "linux":
        _lower_limit(resource.RLIMIT_AS, memory_bytes)
        # If the machine or the container runs out first, the kernel ends this process.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        outcome = pickle.load(sys.stdin.buffer)(), None  # noqa: S301
    except MemoryError:
        signal.raise_signal(signal.SIGKILL)
    except Exception as error:
        outcome = None, error
    pickle.dump(outcome, sys.stdout.buffer)


def _lower_limit(kind: int, limit: int) -> None:
    inherited = resource.getrlimit(kind)[0]
    if inherited != resource.RLIM_INFINITY:
        limit = min(limit, inherited)
    resource.setrlimit(kind, (limit, limit))
