"""`make spot TRACES=FOLDER SPARE=n`."""

import json
import sys
from pathlib import Path

from tests.spot import traces
from tests.spot.harness import Run

if __name__ == "__main__":
    trace = traces.read(Path(sys.argv[1]))
    print(f"{len(trace.zones)} zones for {trace.seconds / 3600:.0f} hours", flush=True)
    run = Run(trace, int(sys.argv[2]))
    result = run.result()
    for what, (ours, reported) in run.beside_the_report().items():
        print(f"{what}: {ours:,.1f} by this count, and {reported:,.1f} by `rayflex report`")
    print(json.dumps(result))
