"""A bare loop of `json.loads` and `json.dumps` over a file."""

import json
import sys
from pathlib import Path

with Path(sys.argv[1]).open(encoding="utf-8") as lines:
    for line in lines:
        sys.stdout.write(json.dumps(json.loads(line)) + "\n")
