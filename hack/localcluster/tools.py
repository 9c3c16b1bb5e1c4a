"""Finds the programs that hack/setup provides."""

import functools
import subprocess
from pathlib import Path

from .errors import ClusterError

HACK = Path(__file__).resolve().parent.parent


@functools.cache
def tool(name: str) -> str:
    found = subprocess.run([HACK / "tool", name], stdout=subprocess.PIPE, text=True, check=False)
    if found.returncode != 0:
        raise ClusterError(f"cannot find {name}")
    return str(Path(found.stdout.rstrip("\n")).absolute())
