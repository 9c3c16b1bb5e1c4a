"""Hand-over of a Lease, beside kube-scheduler's client-go elector. The rounds run side by side on separate Leases."""

import itertools
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.contenders import LEADING, Claimkeeper
from harness.observers import Event, Watch
from harness.program import Program
from harness.report import Bound, Row, Target, progress
from harness.session import Session
from localcluster import tool

NAMESPACE = "default"
TARGETS = {signal.SIGTERM: 0.25, signal.SIGKILL: 15.5}


def _ours(session: Session, kubeconfig: Path, lease: str) -> Program:
    flags = [f"--leader-election-id={lease}", f"--leader-election-namespace={NAMESPACE}"]
    return Claimkeeper(session, kubeconfig, *flags, ready=f"{LEADING}|standing by")


def _scheduler(_: Session, kubeconfig: Path, lease: str) -> Program:
    election = {
        "resource-name": lease,
        "resource-namespace": NAMESPACE,
        "lease-duration": "15s",
        "renew-deadline": "10s",
        "retry-period": "5s",
    }
    flags = [f"--leader-elect-{name}={value}" for name, value in election.items()]
    command = [tool("kube-scheduler"), f"--kubeconfig={kubeconfig}", "--secure-port=0", *flags]
    return Program(command, "attempting to acquire leader lease")


@dataclass(frozen=True)
class _Round:
    lease: str
    leader: Program
    standby: Program
    ending: signal.Signals

    def hand_over(self, leases: Watch) -> float:
        """Ends the leader just after a renewal, which is the worst case for SIGKILL."""
        renewal = self._next(leases, time.time(), lambda holder: True)
        ended = time.time()
        self.leader.send(self.ending)
        return self._next(leases, ended, lambda holder: holder not in ("", _holder(renewal))).at - ended

    def _next(self, leases: Watch, after: float, test: Callable[[str], bool]) -> Event:
        def matches(event: Event) -> bool:
            return event.at > after and event.is_about(NAMESPACE, self.lease) and test(_holder(event))

        return self.standby.until(f"news of the Lease {self.lease}", lambda: leases.first(matches))


def _holder(event: Event) -> str:
    return str(event.object["spec"].get("holderIdentity") or "")


def run(session: Session) -> Iterator[Row]:
    with session.cluster() as cluster, ExitStack() as stack:
        kubeconfig = cluster.files.kubeconfig
        leases = Watch(cluster, f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases")
        plan = [(start, ending) for start in (_scheduler, _ours) for ending in TARGETS for _ in range(session.repeat)]
        pool = stack.enter_context(ThreadPoolExecutor(len(plan)))
        names = [f"round-{number}" for number in range(len(plan))]

        def start_all() -> list[Program]:
            programs = [stack.enter_context(start(session, kubeconfig, name)) for (start, _), name in zip(plan, names)]
            for program, name in zip(programs, names):
                program.ready()
                program.until("a leader", lambda: any(each.is_about(NAMESPACE, name) for each in leases.events))
            return programs

        progress(f"starting {len(plan)} leaders, then their standbys")
        leaders = start_all()
        standbys = start_all()
        rounds = map(_Round, names, leaders, standbys, (ending for _, ending in plan))
        seconds = list(pool.map(_Round.hand_over, rounds, itertools.repeat(leases)))

    for ending, limit in TARGETS.items():
        mine, theirs = (
            [taken for taken, step in zip(seconds, plan) if step == (start, ending)] for start in (_ours, _scheduler)
        )
        yield Row(f"Hand-over after {ending.name}", "s", mine, "kube-scheduler", theirs, Target(Bound.AT_MOST, limit))
