import pytest

from rayflex.inputs.logs.failure_texts import FAILURES
from rayflex.inputs.logs.saved_logs import is_log, saved_logs
from rayflex.inputs.logs.telling_line import TAIL_BYTES, telling_line
from rayflex.inputs.masking import quoted

NOISE = "2026-03-01 10:00:00,123\tINFO scripts.py:822 -- Local node IP: 10.8.6.194\n"


@pytest.mark.parametrize("row", FAILURES, ids=lambda row: row.example[:40])
def test_each_rows_example_is_found_by_that_row_and_quoted_whole(row):
    told = telling_line(f"{NOISE * 3}\x1b[31m{row.example}\x1b[0m\n")

    assert (told.cause, told.remedy) == (row.cause, row.remedy) and told.line in row.example
    assert len(told.line) >= len(row.example) - len("ERROR ")


def test_an_ordinary_log_tells_nothing():
    assert (
        telling_line(NOISE * 9 + "Ray runtime started.\n0 errors, retrying_on_error=False") is None
    )


@pytest.mark.parametrize(
    "harmless",
    [
        "INFO Connection to Redis established",
        "Failed to initialize NVML: Driver/library version mismatch",
        "ImportError: no flash_attn, so the slow path is used",
        "flavor l4 doesn't match node affinity, insufficient unused quota for gpu in flavor a100",
    ],
)
def test_a_line_that_was_survived_does_not_hide_the_last_error(harmless):
    assert telling_line(f"{harmless}\nKeyError: 'x'").line == "KeyError: 'x'"


def test_an_error_that_another_was_raised_from_is_the_telling_one():
    chain = "ImportError: no torch\nDuring handling of the above exception\nRuntimeError: no app"

    assert telling_line(chain).line == "ImportError: no torch"


def test_the_line_is_the_same_in_each_run():
    runs = (f"[2026-03-01 10:0{n}:00,123 C 4{n} 4{n}] x.cc:77: Check failed: y" for n in (1, 2))

    assert {telling_line(run).line for run in runs} == {"Check failed: y"}


@pytest.mark.parametrize(
    "text",
    [
        "redis://default:{}@redis:6379",
        "postgres://bob:pa/ss@{}@db",
        "password={}",
        "PASSWORD=abc,{}",
        "accessKey: {}",
        "DefaultEndpointsProtocol=https;AccountKey={}",
        "['--password', '{}']",
        "--password  {}",
        "--redis-password {}",
        "--redis-password='{} x'",
        '{{"HF_TOKEN": "{}"}}',
        '{{\\"api_key\\": \\"{}\\"}}',
        "AWS_SECRET_ACCESS_KEY={}",
        "Authorization: Bearer {}",
        "token {} is not valid",
        "https://bucket.example/x.zip?X-Goog-Signature={}",
        "hf_{0}{0}{0}{0}",
        "rejected: Zm9v{0}QmFy{0}",
    ],
)
@pytest.mark.parametrize("lead", [0, 150, 390, 1000])
def test_a_secret_is_masked_wherever_it_stands(text, lead):
    line = f"{'x ' * (lead // 2)}{text.format('hunter2abc')} ValueError: refused"

    assert "hunter2" not in quoted(line) + telling_line(line).line


def test_names_and_versions_are_not_taken_for_secrets():
    line = 'pods "train-q8m4z-cpu-worker-j8s2x" failed on ray:2.46.0-py311: secret "hf" not found'
    line += " Meta-Llama-3-70B-Instruct-GPTQ Qwen2ForSequenceClassification http://h:80/a@b"

    assert quoted(line) == line


@pytest.mark.parametrize(
    "filler", [b"\0", b"\xff\n", b"a", b" ", b"(a pid=", b"--token-", b"Aa1+", b"://a:", b"[1 "]
)
def test_only_the_end_of_a_log_is_read_whatever_it_holds(tmp_path, filler):
    block = (filler * 2000)[:1900] + b" ValueError: early\n"
    (file := tmp_path / "pod.log").write_bytes(block * 2000 + b"ImportError: no torch\n")
    (log,) = saved_logs(str(file))

    assert len(log.text) <= TAIL_BYTES and log.told.line == "ImportError: no torch"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_log_reads_alike_however_it_was_saved(tmp_path, codec):
    text = f"café\n{NOISE * 9000}ImportError: no torch\n".replace("\n", "\r\n")
    (file := tmp_path / "pod.log").write_bytes(text.encode(codec))

    assert saved_logs(str(file))[0].told.line == "ImportError: no torch"


def test_a_prefix_parts_one_file_into_its_containers_logs(tmp_path):
    (file := tmp_path / "logs.txt").write_text("[pod/a/ray] OSError: x\n[pod/b/side] fine\n")

    assert {log.about: bool(log.told) for log in saved_logs(str(file))} == {
        "a ray": True,
        "b side": False,
    }


def test_a_log_is_known_by_its_name():
    names = [
        "a.log",
        "a.LOG.1",
        "head-logs.txt",
        "log",
        "catalog.txt",
        "logs.yaml",
        "logs/dump",
        "-",
    ]

    assert list(filter(is_log, names)) == names[:4]
