"""Where the build puts things."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / os.environ.get("TOOLS", "build/tools")
WARD = ROOT / os.environ.get("WARD_TEST_BINARY", "build/san/ward")
