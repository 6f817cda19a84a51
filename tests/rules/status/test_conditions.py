from rayflex.model.cluster import Mode
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause, Unknown
from tests.support.files import RAY_SCALES


def test_the_cluster_is_first_ready_with_its_workers_and_then_with_its_head(world):
    world.up({"min_workers": 1})
    assert world.condition("RayClusterReady") == "False/Starting"
    assert not world.alarms()
    world.run(30)
    assert world.condition("RayClusterReady") == "True/Ready"

    world.cloud.preempt(world.workers[0])
    world.run(5)
    assert world.condition("RayClusterReady") == "True/Ready"
    assert world.condition("WorkersReady") == "False/Starting"


def test_each_change_is_published_once(world):
    world.up({"min_workers": 1})
    world.run(300)

    changes = [e for e in world.published("condition") if e["condition"] == "RayClusterReady"]
    assert [change["status"] for change in changes] == ["False", "True"]


def test_a_change_that_could_not_be_published_is_published_later(world):
    def bus_is_down(name, write):
        if name == "publish":
            raise Unavailable("no bus")
        return write()

    world.on_write = bus_is_down
    world.up({"min_workers": 1})
    world.run(100)
    assert len(world.live_workers) == 1 and not world.output
    world.on_write = lambda name, write: write()
    world.run(60)

    assert len(world.published("condition")) == 6


def test_a_head_whose_set_up_never_ends_is_named_with_its_step(world):
    world.up(mode=Mode.OBSERVE, policy={"join_timeout": "120"})
    world.head.labels["ray-node-status"] = "setting-up"
    world.ray.fault = Unknown("GCS refuses.", Cause.GCS_UNREACHABLE)
    assert world.condition("HeadReady") == "False/Starting" and not world.alarms()
    world.run(120)

    assert world.condition("RayClusterReady") == "False/SetupStalled"
    assert list(world.alarms()) == ["SetupStalled"]
    assert world.head.name in world.alarms()["SetupStalled"]
    assert "setting-up" in world.alarms()["SetupStalled"]


def test_rejected_credentials_are_unknown_however_long_they_last(world):
    world.ray.fault = Unknown("GCS rejects us.", Cause.PERMISSION_DENIED)
    world.up(adopt=1)
    world.run(600)

    assert world.condition("GcsHealthy") == "Unknown/PermissionDenied"
    assert world.condition("WorkersReady") == "Unknown/Unreadable"
    assert world.condition("HeadReady") == "True/Ready"


def test_with_two_heads_nothing_is_launched(world):
    world.up(enroll=False)
    world.launch_as_ray_does("ray-demo-head-00000002-compute", **{"ray-node-type": "head"})
    world.run(15)
    world.enroll({"min_workers": 1})
    world.run(100)

    assert not world.launched
    assert "Several heads" in world.alarms()["Misconfigured"]


def test_rays_autoscaler_is_stalled_only_while_it_launches_nothing(world):
    world.up(mode=Mode.OBSERVE, **RAY_SCALES)
    world.ray.want(3)
    world.run(250)
    world.launch_as_ray_does()
    world.run(250)
    assert world.condition("AutoscalerHealthy") == "True/Progressing"
    world.run(120)

    assert world.condition("AutoscalerHealthy") == "False/AutoscalerStalled"
    assert world.condition("DemandMet") == "False/AutoscalerStalled"


def test_with_no_round_ever_run_a_status_still_shows_what_one_look_can(world):
    world.up(adopt=1, enroll=False)
    world.ray.die(world.ray.on(world.workers[0]), "raylet crashed")
    world.ray.set_up_works = False
    world.launch_as_ray_does()
    world.run(20)
    world.now += 86_400
    world.ray.want(3)
    world.enroll(mode=Mode.OBSERVE, **RAY_SCALES)

    assert world.alarms().keys() == {"NodeLost", "SetupStalled"}
    assert world.condition("AutoscalerHealthy") == "Unknown/NotWatched"
    assert world.condition("RayClusterReady") == "True/Ready"
    world.ray.fault = Unknown("GCS does not answer.", Cause.GCS_UNREACHABLE)
    assert list(world.alarms()) == ["GcsUnreachable"]


def test_rays_autoscaler_is_stalled_when_it_keeps_idle_workers_above_the_minimum(world):
    world.up({"min_workers": 1}, mode=Mode.OBSERVE, adopt=2, **RAY_SCALES)
    world.run(300)
    assert world.condition("AutoscalerHealthy") == "True/Progressing"
    world.run(70)
    assert world.condition("AutoscalerHealthy") == "False/AutoscalerStalled"
    assert world.condition("DemandMet") == "True/Met"

    world.cloud.delete(world.workers[0])
    world.run(400)
    assert world.condition("AutoscalerHealthy") == "True/Progressing"
