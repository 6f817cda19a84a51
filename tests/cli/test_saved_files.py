"""Each reader, on files as people save them: the result is that of the clean file."""

import json
import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from rayflex.settings import read_settings
from tests.support.files import DATA, EVENTS

VMS = DATA / "cases/vm-stopped-workers-pile-up"
EXPLAIN = ["explain", "--now", "2026-12-26T00:00:00Z"]
READERS = {
    "launcher file": (VMS / "cluster.yaml", [*EXPLAIN, VMS / "instances.json"]),
    "instance list": (VMS / "instances.json", [*EXPLAIN, VMS / "cluster.yaml"]),
    "manifest": (DATA / "silent-redis.yaml", EXPLAIN),
    "dump": (DATA / "cases/scheduler-mixed/dump.json", EXPLAIN),
    "event": (EVENTS / "compute/log-gce-preempted.json", ["decode"]),
    "problem": (DATA / "gangs-over-the-limit.json", ["plan"]),
    "journal": (DATA / "journal-v1.jsonl", ["replay"]),
}
OF_EXPLAIN = ["launcher file", "instance list", "manifest", "dump"]
QUANTITIES = ("cpu", "CPU", "GPU", "memory")
NUMBERS = ("min_workers", "max_workers", "replicas", "minReplicas", "maxReplicas", "min", "max")


def documents(text):
    return [json.loads(text)] if text[0] in "[{" else list(yaml.load_all(text, yaml.SafeLoader))


def edited(edit):
    """`edit` is given each key and value, the innermost first."""

    def walk(value, key=""):
        if isinstance(value, dict):
            value = {k: walk(v, k) for k, v in value.items()}
        return edit(key, [walk(v) for v in value] if isinstance(value, list) else value)

    return lambda text: "\n".join(json.dumps(walk(d), default=str) for d in documents(text))


def items(text):
    (whole,) = documents(text)
    return whole["items"] if isinstance(whole, dict) else whole


def anchored(text):
    seen = {}

    def shared(value):
        if isinstance(value, dict):
            value = {key: shared(item) for key, item in value.items()}
        if isinstance(value, list):
            value = [shared(item) for item in value]
        return seen.setdefault(repr(value), value)

    return yaml.safe_dump_all(map(shared, documents(text)), sort_keys=False)


def in_nepal(text):
    def moved(found):
        return (
            datetime.fromisoformat(found[0]).astimezone(timezone(timedelta(hours=5.75))).isoformat()
        )

    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+]\d\d:\d\d)", moved, text)


def with_nulls(key, value):
    optional = ("annotations", "initContainers", "docker", "lastStopTimestamp", "labels", "floor")
    return (
        dict.fromkeys(optional) | value
        if isinstance(value, dict) and key in ("", "metadata")
        else value
    )


def quantity(spell):
    def edit(key, value):
        return spell(int(value)) if key in QUANTITIES and str(value).isdigit() else value

    return edited(edit)


FORMS = {
    "byte-order mark": (lambda text: text.encode("utf-8-sig"), READERS),
    "UTF-16": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), READERS),
    "CRLF": (lambda text: text.replace("\n", "\r\n"), READERS),
    "keys reversed": (
        lambda text: "\n".join(
            json.dumps(dict(reversed(json.loads(line).items()))) for line in text.splitlines()
        ),
        ["journal"],
    ),
    "no last newline": (str.rstrip, READERS),
    "a warning above": (
        lambda text: f"Warning: v1 Endpoints is deprecated\n{text}",
        [*OF_EXPLAIN, "event", "problem"],
    ),
    "an error below": (
        lambda text: f'{text}\nError from server (NotFound): pods "old" not found\n',
        OF_EXPLAIN,
    ),
    "marked files joined": (
        lambda text: b"".join(json.dumps(item).encode("utf-8-sig") for item in items(text)),
        ["dump", "instance list"],
    ),
    "concatenated JSON": (
        lambda text: "".join(map(json.dumps, items(text))),
        ["dump", "instance list"],
    ),
    "several documents": (lambda text: yaml.safe_dump_all(items(text)), ["dump", "instance list"]),
    "empty documents": (lambda text: f"---\n# none\n---\n{text}\n---\n", OF_EXPLAIN),
    "anchors": (anchored, ["launcher file", "instance list", "dump"]),
    "quoted numbers": (
        edited(lambda key, v: str(v) if key in NUMBERS and v is not None else v),
        ["launcher file", "dump", "problem"],
    ),
    "nulls": (edited(with_nulls), [*OF_EXPLAIN, "event"]),
    "1000m": (quantity(lambda number: f"{number * 1000}m"), ["dump"]),
    "1e0": (quantity(lambda number: f"{number}e0"), ["dump", "problem"]),
    "another offset": (in_nepal, ["instance list", "dump", "event"]),
}


def comparable(ran):
    """Less the time taken; and a message quotes a quantity as it was spelled."""
    return ran._replace(out=re.sub(r'"seconds": .*|(?<=\d)(000m|e0)\b', "", ran.out))


@pytest.mark.parametrize(("form", "reader"), [(f, r) for f in FORMS for r in FORMS[f][1]])
def test_an_ordinary_file_gives_the_clean_ones_result(rayflex, tmp_path, form, reader):
    (sample, command), file = READERS[reader], tmp_path / "file"
    file.write_bytes(clean := sample.read_bytes())
    expected = rayflex(*command, file, "--json")
    saved = FORMS[form][0](clean.decode())
    file.write_bytes(saved if isinstance(saved, bytes) else saved.encode())

    assert file.read_bytes() != clean and expected.json and expected.code in (0, 1)
    assert comparable(rayflex(*command, file, "--json")) == comparable(expected)


def test_settings_from_a_file_with_crlf_are_the_same():
    clean = {
        "RAYFLEX_PROJECT": "demo-project",
        "RAYFLEX_REGION": "us-east1",
        "RAYFLEX_DRY_RUN": "true",
    }
    assert read_settings({k: f"{v}\r" for k, v in clean.items()}) == read_settings(clean)


CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from rayflex.cli.app import main
main()
"""


def bomb(shape):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {shape % (f'*a{n},' * 9)}\n" for n in range(15)
    )


PAST_A_LIMIT = {
    "aliases": (bomb("[%s]"), "aliases expand"),
    "merges": (bomb("{<<: [%s]}"), "aliases expand"),
    "deep YAML": ("a: " + "[" * 10**6, "nest"),
    "deep JSON": ('{"a":' * 10**6, "nested too deeply"),
    "deep through aliases": (
        "- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(500)),
        "nested too deeply",
    ),
    "endless": (None, "larger than 256 MiB"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_comes_a_refusal_within_caps_on_memory_and_time(tmp_path, case):
    text, reason = PAST_A_LIMIT[case]
    (file := tmp_path / "file").write_text(text or "")
    command = [sys.executable, "-c", CAPPED, "explain", file if text else "/dev/zero"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert done.returncode == 2 and reason in " ".join(done.stderr.split())
