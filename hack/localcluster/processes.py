"""Detached processes that a later command can find, stop and start again."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from .errors import ClusterError
from .layout import Layout
from .waiting import wait_for

# Held so that a long-lived caller reaps what it has started.
_children: list["subprocess.Popen[bytes]"] = []


def _identity(pid: int) -> str | None:
    """What tells a live process from any other that has had its pid. None once it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, start_time = fields[0], int(fields[17]), fields[19]
    # A zombie's sockets stay open until its last thread has gone.
    if state in "ZX" and threads <= 1:
        return None
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{start_time}"


class Process:
    def __init__(self, layout: Layout, name: str) -> None:
        self.name = name
        self._record = layout.private / f"{name}.process.json"
        self._log = layout.logs / f"{name}.log"

    def start(self, command: list[str]) -> None:
        with self._log.open("ab") as log:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        _children.append(child)
        self._record.write_text(json.dumps({"pid": child.pid, "identity": _identity(child.pid), "command": command}))

    def start_again(self) -> None:
        if self.pid() is None:
            self.start(json.loads(self._record.read_text())["command"])

    def pid(self) -> int | None:
        """None unless the recorded process is still running."""
        if not self._record.exists():
            return None
        record = json.loads(self._record.read_text())
        identity = _identity(record["pid"])
        return int(record["pid"]) if identity is not None and identity == record["identity"] else None

    def kill(self) -> None:
        if (pid := self.pid()) is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_for(f"{self.name} to end", lambda: self.pid() is None, interval=0.01)
        _children[:] = [child for child in _children if child.poll() is None]

    def raise_if_ended(self) -> None:
        if self._record.exists() and self.pid() is None:
            raise self.failure(f"{self.name} has exited")

    def failure(self, what: str) -> ClusterError:
        tail = "\n".join(self._log.read_text(errors="replace").splitlines()[-20:])
        return ClusterError(f"{what}. The end of {self._log}:\n{tail}")
