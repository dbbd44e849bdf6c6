"""One `forelook run`, watched from outside."""

import fcntl
import os
import resource
import subprocess
import sys
import termios
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO, Self

from soak import usage
from soak.tally import Tally
from soak.verdict import Failure

# Only a hang takes this long, however busy the machine.
PATIENCE_S = 180
POLL_S = 0.02
# Small, so that a short block fills it.
OUTPUT_PIPE_BYTES = 16 << 10
KEPT_LOG_LINES = 20


def unread_bytes(pipe: IO[bytes]) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


class Run:
    def __init__(self, forelook: str, arguments: list[str | Path], streams: int) -> None:
        self.tally = Tally(streams)
        self.samples: list[usage.Usage] = []
        self.log = deque[str](maxlen=KEPT_LOG_LINES)
        self.blocks_done = 0
        self._block: tuple[float, float] | None = None
        self._failures: list[str] = []
        self._process = subprocess.Popen(
            [forelook, "run", *arguments, "--format", "json"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name != "FORELOOK_TOKEN"},
            # Python ignores SIGXFSZ. So must the run, for a write past its limit to merely fail.
            restore_signals=False,
        )
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        self.input, self._output, self._errors = process.stdin, process.stdout, process.stderr
        fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, OUTPUT_PIPE_BYTES)

    def __enter__(self) -> Self:
        self._readers = [self.attend(self._read_output), self.attend(self._read_log)]
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def attend(self, work: Callable[[], None]) -> threading.Thread:
        """Starts a thread whose failure is the soak's."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:  # noqa: BLE001
                self._failures.append(str(error) if isinstance(error, Failure) else repr(error))

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def sample_usage(self, every_s: float) -> None:
        """From the first record until a stream ends, since that frees what could hide a leak."""

        def sample() -> None:
            while not self.tally.has_a_stream_ended and (now := usage.measure(self._process.pid)):
                if self.tally.lines:
                    self.samples.append(now)
                time.sleep(every_s)

        self.attend(sample)

    def limit_files(self, size_bytes: int) -> None:
        """As on a full disk, no file can grow past this."""
        resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, (size_bytes, size_bytes))

    def block_output(self, for_s: float, from_t_s: float = 0.0) -> None:
        """Leaves standard output unread, once some stream has reached that time."""
        self._block = (for_s, from_t_s)

    def interrupt(self) -> None:
        self._process.terminate()

    def wait_until(self, what: str, has_happened: Callable[[], object], more_s: float = 0) -> None:
        deadline_s = time.monotonic() + PATIENCE_S + more_s
        while True:
            # Looked at first, since a run's last records can come just before its end.
            is_over = self._is_over()
            if self._failures:
                raise self._failure(self._failures[0])
            if has_happened():
                return
            if is_over:
                raise self._failure(f"the run ended with {self._process.returncode} before {what}")
            if time.monotonic() > deadline_s:
                raise self._failure(f"it waited {PATIENCE_S + more_s:.0f} s for {what}")
            time.sleep(POLL_S)

    def pause(self, for_s: float) -> None:
        end_s = time.monotonic() + for_s
        self.wait_until("the end of a pause", lambda: time.monotonic() >= end_s, for_s)

    def finish(self) -> int:
        """Waits for as long as records keep coming, and gives the exit status."""
        while not self.tally.summary:
            self._wait_for_record()
        self.wait_until("its exit", self._is_over)
        return self._process.returncode

    def _wait_for_record(self) -> None:
        lines = self.tally.lines
        self.wait_until("a record", lambda: self.tally.summary or self.tally.lines > lines)
        time.sleep(POLL_S)

    def _is_over(self) -> bool:
        is_read = not any(reader.is_alive() for reader in self._readers)
        return is_read and self._process.poll() is not None

    def _failure(self, cause: str) -> Failure:
        return Failure("\n".join([cause, *list(self.log), *list(self.tally.outage_events)]))

    def _read_output(self) -> None:
        for line in self._output:
            self.tally.add(line)
            if self._block and self.tally.newest_t_s >= self._block[1]:
                (for_s, _), self._block = self._block, None
                # A pipe's pages are not filled to the brim.
                while unread_bytes(self._output) < OUTPUT_PIPE_BYTES / 2:
                    if self._process.poll() is not None:
                        raise Failure("the run ended before its output could be blocked")
                    time.sleep(POLL_S)
                time.sleep(for_s)
                self.blocks_done += 1

    def _read_log(self) -> None:
        for line in self._errors:
            self.log.append(line.decode(errors="replace").rstrip())
            if b"panicked" in line:
                self._failures.append("a thread panicked")
