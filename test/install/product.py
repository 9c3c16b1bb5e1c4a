"""What is under test. Import it first: it puts the chart's helpers and the local cluster on the path."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "hack"), str(ROOT / "test" / "chart")]

BINARY = Path(os.environ["CLAIMKEEPER"]).resolve()
BUILD = Path(os.environ["CLAIMKEEPER_BUILD"]).resolve()
