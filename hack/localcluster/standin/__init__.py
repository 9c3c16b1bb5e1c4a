"""Plays the scheduler, the kubelets and a storage driver. No container runs, and a volume is a folder.

Annotations steer it, and may be added or removed at any time:

    pod            stand-in.test/hold: schedule, start or termination   that step is not done
    pod            stand-in.test/outcome: Succeeded or Failed           the pod runs, then finishes so
    pod            stand-in.test/ignore                                 the pod is left alone
    node           stand-in.test/dead                                   nothing is done for its pods
    claim, class   stand-in.test/ignore                                 no volume is made or grown
"""

from .loop import run

__all__ = ["run"]
