"""The cost of starting, and how it grows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .program import Program
from .report import Bound, Row, Target

LINEAR = Target(Bound.TIMES_AT_MOST, 1.25)


@dataclass
class Starts:
    """Samples of one program starting on `count` objects of each kind."""

    count: int
    seconds: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    settled_cpu: list[float] = field(default_factory=list)
    peak: list[float] = field(default_factory=list)

    def add(self, program: Program) -> None:
        ready = program.ready()
        program.until_quiet()
        self.seconds.append(ready.seconds)
        self.cpu.append(ready.cpu)
        self.settled_cpu.append(program.cpu_seconds())
        self.peak.append(program.peak_mib())

    def rows(self, what: str, smaller: "Starts | None") -> Iterator[Row]:
        """Each figure beside that of a smaller size, scaled up in proportion."""
        for measure, (unit, samples) in self._measures().items():
            label = f"{self.count:,} {what}: {measure}"
            if smaller:
                scaled = [sample * self.count / smaller.count for sample in smaller._measures()[measure][1]]
                yield Row(label, unit, samples, f"{smaller.count:,}, scaled up", scaled, LINEAR)
            else:
                yield Row(label, unit, samples)

    def _measures(self) -> dict[str, tuple[str, list[float]]]:
        return {
            "time to ready": ("s", self.seconds),
            "CPU until settled": ("s", self.settled_cpu),
            "peak memory": ("MiB", self.peak),
        }
