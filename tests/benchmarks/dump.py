"""`explain` on a dump of 5,000 pods, as JSON and as YAML, beside PyYAML's loader alone."""

import json
import resource
import subprocess
import sys

import yaml

from rayflex.sandbox.sandbox import scratch_folder
from tests.benchmarks.planner.compare import PLAN
from tests.support.files import DATA

PODS = 5000
LOAD = (
    "import sys, yaml; yaml.load(open(sys.argv[1]), yaml.CSafeLoader);"
    "print(open('/proc/self/status').read(), file=sys.stderr)"
)


def _dump():
    dump = json.loads((DATA / "cases/ok-healthy/dump.json").read_text())
    pod = next(item for item in reversed(dump["items"]) if item["kind"] == "Pod")
    for number in range(PODS):
        names = {"name": f"worker-{number}", "uid": f"uid-{number}"}
        dump["items"].append(pod | {"metadata": pod["metadata"] | names})
    return json.dumps(dump, indent=4)


def _measured(name, *arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    peak = int(done.stderr.partition("VmHWM:")[2].split()[0]) / 1024
    print(f"{name:22} {seconds:5.1f} s of CPU, {peak:4.0f} MiB")
    return done.stdout, peak


def run():
    with scratch_folder() as folder:
        (folder / "json").write_text(text := _dump())
        (folder / "yaml").write_text(yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper))
        (from_json, least), (from_yaml, peak) = (
            _measured(
                f"explain, {form}", PLAN, "explain", folder / form, "--now=2027-01-01T00:00:00Z"
            )
            for form in ("json", "yaml")
        )
        _measured("PyYAML's loader alone", LOAD, folder / "yaml")
    assert from_json and from_json == from_yaml
    return ["dump: YAML takes much more memory than JSON"] * (peak > 1.5 * least)
