"""One claimkeeper process."""

import contextlib
import http.client
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

PATIENCE = 90
_SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


class Process:
    def __init__(self, arguments, folder, environment):
        # Nothing of the caller's own cluster or proxies may reach it.
        inherited = {name: value for name, value in os.environ.items() if name == "PATH" or "SAN_" in name}
        files = Path(tempfile.mkdtemp(dir=folder))
        self._output, self._log = files / "output", files / "log"
        self._judged = False
        with self._output.open("w") as output, self._log.open("w") as log:
            self._process = subprocess.Popen(
                [Path(os.environ["CLAIMKEEPER"]).resolve(), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                cwd=files,
                env={**inherited, "HOME": str(folder), **environment},
            )

    @property
    def output(self):
        return self._output.read_text()

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def logged(self, pattern):
        return re.search(pattern, self.log)

    def running(self):
        return self._process.poll() is None

    def send(self, number):
        self._process.send_signal(number)

    def expect_exit(self, status):
        self._judged = True
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()
        if self._process.returncode != status or _SANITIZER_REPORT.search(self.log):
            raise AssertionError(f"exit status {self._process.returncode}, expected {status}:\n{self.log[-6000:]}")
        return self

    def stop(self):
        if not self._judged:
            self.send(signal.SIGCONT)
            self.send(signal.SIGTERM)
            self.expect_exit(0)

    def kill(self):
        self.send(signal.SIGKILL)
        self.expect_exit(-signal.SIGKILL)

    @property
    def port(self):
        return int(self.logged(r"serving metrics and probes .*127\.0\.0\.1:(\d+)")[1])

    def get(self, path):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def ready(self):
        return self.logged("serving metrics") and self.get("/readyz")[0] == 200

    def metric(self, name, label=""):
        lines = self.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if re.match(rf"{name}\b", line) and label in line)

    def leads(self):
        return self.metric("leader_election_master_status") == 1
