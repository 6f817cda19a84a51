from rayflex.model.gcs import Request
from tests.support.files import node_type


def test_waiting_actors_get_workers_once_although_they_take_time_to_start(world):
    world.up()
    world.cloud.boot_time = 100
    world.ray.want(3)
    world.run(150)

    assert world.ray.running == 3
    assert len(world.launched) == 3


def test_workers_carry_rays_names_and_labels(world):
    world.up({"min_workers": 1, "node_config": {"labels": {"team": "ml"}}})
    world.run(5)
    (vm,) = world.workers
    assert vm.labels["ray-node-status"] == "setting-up"
    world.run(30)

    assert vm.name.startswith("ray-demo-worker-") and vm.name.endswith("-compute")
    assert vm.labels == {
        "team": "ml",
        "ray-cluster-name": "demo",
        "ray-node-name": "ray-demo-worker",
        "ray-node-type": "worker",
        "ray-user-node-type": "cpu",
        "ray-node-status": "up-to-date",
        "rayflex": "launched",
        "rayflex-head-zone": "us-central1-a",
    }
    assert vm.properties["networkInterfaces"] == world.head.properties["networkInterfaces"]


def test_the_group_maximum_holds_and_demand_met_names_it(world):
    world.up({"max_workers": 2})
    world.ray.want(5)
    world.run(120)

    assert len(world.launched) == 2
    assert world.condition("DemandMet") == "False/LimitReached"
    assert "group cpu allows 2" in world.alarms()["LimitReached"]


def test_the_cluster_maximum_holds_across_groups(world):
    world.up(max_workers=3, groups={"disk": node_type(resources={"CPU": 0, "disk": 1})})
    world.ray.want(3)
    world.ray.want(3, disk=1)
    world.run(120)

    assert len(world.launched) == 3
    assert "the cluster allows 3" in world.alarms()["LimitReached"]


def test_work_that_no_group_can_hold_launches_nothing_and_blocks_nothing(world):
    world.up()
    world.ray.want(1, CPU=64)
    world.ray.want(1)
    world.run(60)

    assert len(world.launched) == world.ray.running == 1
    assert "64 CPU" in world.alarms()["Infeasible"]


def test_upscaling_speed_limits_how_many_start_at_once(world):
    world.up(max_workers=40, upscaling_speed=1)
    world.ray.want(40)
    world.run(150)

    launches = [a for a in world.published("action") if a["action"] == "launch"]
    assert [len(launch["machines"]) for launch in launches] == [5, 5, 10, 20]


def test_minimums_are_not_slowed_by_the_upscaling_speed(world):
    world.up({"min_workers": 9})

    assert len(world.launched) == 9


def test_idle_workers_go_down_to_the_minimum_and_busy_ones_stay(world):
    world.up({"min_workers": 2})
    world.ray.want(4)
    world.run(60)
    world.ray.finish()
    world.ray.want(1)
    world.run(55)
    assert len(world.workers) == 4
    world.run(20)

    assert len(world.workers) == 2
    assert world.ray.running == 1


def test_a_groups_own_idle_timeout_wins(world):
    world.up({"idle_timeout_s": 600}, adopt=1)
    world.run(300)
    assert world.workers
    world.run(330)
    assert not world.workers


def test_a_node_that_gets_work_just_before_its_drain_is_kept(world):
    def work_arrives_first(name, write):
        if name == "drain_idle":
            world.ray.want(1)
            world.ray.tick()
        return write()

    world.up(adopt=1)
    world.on_write = work_arrives_first
    world.run(200)

    assert [a["result"] for a in world.published("action")] == ["declined"]
    assert len(world.live_workers) == world.ray.running == 1


def test_request_resources_holds_idle_workers_until_the_latest_call_lowers_it(world):
    world.up()
    world.ray.legacy_floor = (Request({"CPU": 1}, 3),)
    world.run(200)
    assert len(world.workers) == len(world.launched) == 3

    world.ray.floor = (Request({"CPU": 1}, 1),)  # the other place still says 3
    world.run(60)
    assert len(world.workers) == 1

    world.ray.legacy_floor = (Request({"CPU": 1}, 2),)
    world.run(60)
    assert len(world.workers) == 2


def test_a_lowered_maximum_removes_idle_workers_at_once_and_busy_ones_never(world):
    world.up(adopt=4, idle_timeout_minutes=60)
    world.ray.want(2)
    world.run(2)
    world.enroll({"max_workers": 1}, idle_timeout_minutes=60)
    world.run(20)

    assert len(world.workers) == world.ray.running == 2


def test_a_lowered_maximum_is_reached_although_work_never_stops_coming(world):
    world.up(adopt=4)
    world.ray.want(100)
    world.run(2)
    world.enroll({"max_workers": 2})
    for _ in range(6):
        world.run(10)
        for raylet in world.ray.alive:
            raylet.actors.clear()  # its task has ended, and the next is waiting

    world.run(1)
    assert len(world.workers) == world.ray.running == 2


def test_workers_that_ray_launched_are_adopted(world):
    world.up({"min_workers": 2}, adopt=2)
    world.run(100)

    assert not world.launched
    assert world.condition("WorkersReady") == "True/Ready"


def test_a_settled_cluster_gets_no_write_and_its_ledger_none(world):
    world.up({"min_workers": 2})
    world.ray.want(1)
    world.run(120)
    world.writes.clear()
    world.run(600)

    assert world.writes.count("acquire") == 10  # one round a minute
    assert not world.cluster_writes
    assert not {"save", "publish"} & set(world.writes)


def test_a_stock_out_backs_off_is_reported_to_ray_and_passes(world):
    world.cloud.stock = 0
    world.up()
    world.ray.want(2)
    world.run(200)

    assert world.api.calls["bulk_insert"] == 3  # after waits of 30 s and 60 s
    assert world.condition("DemandMet") == "False/Stockout"
    assert world.condition("AutoscalerHealthy") == "False/Stockout"
    (failed,) = world.ray.launches.failed
    assert (failed.group, failed.count) == ("cpu", 2) and "Stockout" in failed.reason

    world.cloud.stock = None
    world.run(90)
    assert world.ray.running == 2
    assert not world.alarms() and not world.ray.launches.failed


def test_a_launch_that_is_partly_granted_keeps_its_part(world):
    world.cloud.stock, world.cloud.shortage = 2, "QUOTA_EXCEEDED"
    world.up()
    world.ray.want(4)
    world.run(90)

    assert world.ray.running == 2
    assert world.condition("DemandMet") == "False/QuotaExceeded"


def test_while_a_group_backs_off_another_that_fits_is_used(world):
    world.up(groups={"large": node_type(resources={"CPU": 1, "GPU": 1})})
    world.trouble("bulk_insert", 403, "forbidden")
    world.ray.want(1)
    world.run(60)

    assert [vm.labels["ray-user-node-type"] for vm in world.launched] == ["large"]


def test_an_operation_that_cannot_be_read_holds_no_slot_for_ever(world):
    world.trouble("get_operation", 403, "forbidden", times=9999)
    world.cloud.stock = 0
    world.up()
    world.ray.want(2)
    world.run(90)
    assert world.condition("DemandMet") == "False/PermissionDenied"

    world.cloud.stock = None
    world.run(260)
    assert world.ray.running == 2
    world.ray.finish()
    world.run(120)
    world.ray.want(2)
    world.run(60)
    assert (world.ray.running, len(world.launched)) == (2, 4)


def test_launches_that_are_never_accepted_show_and_back_off(world):
    world.trouble("bulk_insert", 403, "rateLimitExceeded", times=9999)
    world.up({"min_workers": 1})
    world.run(40)
    assert world.condition("AutoscalerHealthy") == "False/RateLimited"
    world.run(230)

    assert "RateLimited" in world.ray.launches.failed[0].reason


def test_a_corrected_file_ends_the_back_off(world):
    world.trouble("bulk_insert", 400, "invalid")
    world.up({"min_workers": 1}, policy={"backoff": "600"})
    assert world.condition("AutoscalerHealthy") == "False/Misconfigured"
    world.enroll({"min_workers": 1}, policy={"backoff": "600"}, setup_commands=["corrected"])
    world.run(30)

    assert world.condition("WorkersReady") == "True/Ready"


def test_what_an_old_worker_has_is_not_expected_of_new_ones(world):
    world.up({"resources": {"CPU": 1, "licence": 1}})
    world.ray.want(1, licence=1)
    world.run(60)
    world.enroll()
    world.ray.want(1, licence=1)
    world.run(300)

    assert len(world.launched) == 1
    assert world.condition("DemandMet") == "False/LimitReached"
