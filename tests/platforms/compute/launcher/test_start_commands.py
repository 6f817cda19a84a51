import pytest

from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from tests.support.files import launcher_file


def enrolled(*head, **keys):
    return enrolment(launcher_file(head_start_ray_commands=list(head), **keys), "f", Choices())


def in_the_way(command):
    return [o.subject for o in enrolled(command).cluster.obstacles if "node_types" not in o.subject]


@pytest.mark.parametrize(
    "command",
    [
        'ray start --head --port="6380"',
        "P=6380; ray start --head --port=$P",
        "ray start --head \\\n  --port 6380  # was: --port=1234",
        "bash -lc 'ray start --head --port=6380'",
    ],
)
def test_the_port_is_read_as_the_shell_would(command):
    assert enrolled(command).cluster.gcs_port == 6380


@pytest.mark.parametrize(
    ("command", "subjects"),
    [
        ("ray start --head  # TODO --no-monitor", ["head_start_ray_commands"]),
        ("ray start --head --no-monitor  # was --autoscaling-config=x", []),
        ("ray start --head --no-monitor --port=$FROM_ELSEWHERE", ["--port"]),
    ],
)
def test_a_comment_is_no_flag_and_an_unknown_port_is_said(command, subjects):
    assert in_the_way(command) == subjects


def test_a_password_inside_a_quoted_command_stays_out_of_the_cluster():
    inner = "RAY_external_storage_namespace=prod ray start --head --redis-password=hunter#2"
    found = enrolled(f"export A=b#c; export RAY_REDIS_ADDRESS=10.0.0.3:6379; bash -c '{inner}'")

    assert found.cluster.storage.claim == "prod on 10.0.0.3:6379" and found.redis.has_password
    assert "hunter" not in repr(found)


def test_a_workers_flags_give_its_resources():
    start = ["""ray start --num-gpus="4" --resources='{"slot": 2}'"""]
    (group,) = enrolled(worker_start_ray_commands=start).cluster.groups

    assert group.resources == {"CPU": 1, "GPU": 4, "slot": 2}
