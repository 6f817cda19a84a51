import pytest

from rayflex.model.status import Cause, Unknown

FAULTS = {
    "refusing": (Cause.GCS_DOWN, "False/GcsDown"),
    "stalled": (Cause.GCS_STALLED, "False/GcsStalled"),
    "timing-out": (Cause.GCS_UNREACHABLE, "Unknown/GcsUnreachable"),
    "rejecting": (Cause.PERMISSION_DENIED, "Unknown/PermissionDenied"),
}


def statuses(world):
    changes = world.published("condition")
    return [change["status"] for change in changes if change["condition"] == "GcsHealthy"]


@pytest.fixture
def working(world):
    world.up({"min_workers": 2}, policy={"dead_node_timeout": 10})
    world.ray.want(2)
    world.run(65)
    return world


@pytest.mark.parametrize("health", FAULTS)
def test_each_change_is_published_once_and_only_the_heads_own_answer_is_soon_down(working, health):
    cause, condition = FAULTS[health]
    working.ray.fault = Unknown("no", cause)
    working.run(40)
    assert working.condition("GcsHealthy") == condition
    working.ray.fault = None
    working.run(40)

    assert len(working.health_events()) <= 2 and working.health_events()[0] == health
    assert working.condition("GcsHealthy") == "True/Serving"


@pytest.mark.parametrize("cause", [Cause.GCS_DOWN, Cause.GCS_UNREACHABLE])
def test_single_failures_however_many_never_add_up_to_down(working, cause):
    for _ in range(20):
        working.ray.fault = Unknown("no", cause)
        working.run(4)
        working.ray.fault = None
        working.run(11)

    assert set(statuses(working)) == {"True", "Unknown"}


def test_after_a_restart_workers_get_time_to_register_and_the_report_is_made_again(working):
    away = working.ray.restart_gcs()
    working.run(50)
    assert working.health_events() == ["restarted"] and len(working.live_workers) == 2

    working.ray.raylets.append(away[0])
    working.run(30)
    assert [vm for vm in working.launched[:2] if vm in working.live_workers] == [away[0].vm]
    assert working.ray.report_version
    working.ray.harm.clear()  # the one that never came back still had its actor
