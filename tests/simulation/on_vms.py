"""A simulated cluster on Compute Engine."""

import math
from functools import partial

from msgspec.structs import replace

from rayflex.clients.google_errors import refusal
from rayflex.inputs.pricing.markets import other_market
from rayflex.inputs.pricing.table import rate_key
from rayflex.model.cluster import Mode
from rayflex.model.events import recheck_task
from rayflex.model.times import format_time
from rayflex.platforms.compute.launcher.enrolling import Choices, Surroundings, enrolment
from rayflex.platforms.compute.launcher.file import read_launcher_file
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.launch_checks import is_spot
from rayflex.sandbox.compute.markets import Reservation
from tests.simulation.cluster import Cluster, Worker, fault, step
from tests.simulation.compute import RATE_LIMITED, UNREACHED
from tests.simulation.hazards import TICK
from tests.simulation.history import SHAPES
from tests.support.files import launcher, node_type
from tests.support.tpus import with_unlisted_tpus
from tests.support.world import SPOT

HOME, OTHER, NETWORK = "us-central1-a", "us-central1-b", [{"network": "default"}]
FLEX, MINE, RESERVED, TYPE = "flex-start", "reservation/mine", 2, "h4d-standard-2"
LISTED = ("n2", "n2d", "e2")  # a family for each cluster, whose price is that of its two cores
LAUNCHES = ("bulk_insert", "insert")
WRITES = (*LAUNCHES, "delete", "set_labels", "set_endpoints", "set_metadata", "start")
STATES = {"PENDING": "requested"} | {
    "SUSPENDED": "suspended",
    "STOPPING": "stopping",
    "TERMINATED": "stopped",
}


def _place(pool):
    zone, market = pool.split(":")
    return f"us-central1-{zone}", {"spot": True, "on-demand": False}.get(market, market)


class OnVms(Cluster):
    SHORTAGES = ("sold out", "low stock", "low stock")
    FEATURES = Cluster.FEATURES | {
        "route in one zone": 0.25,
        "slow cloud": 0.2,
        "cluster maximum": 0.3,
        "names are reused": 0.2,
        "adopted workers": 0.2,
        "list prices": 0.4,  # where it has no pool that lacks one
        "TPU group": 0.02,  # of an enrolment from before Rayflex read TPU nodes
    }

    def begin(self):
        self.project, self._lists, self._hangs = f"project-{self.name}", {}, 0
        self.policy |= {"queue_timeout": 300, "run_duration": 604_800}
        self.lost_head_at, self.family = None, LISTED[int(self.name[1:])]
        self.is_listed = "list prices" in self.features and all(
            pool.endswith(("spot", "on-demand")) for g in self.groups.values() for pool in g.pools
        )
        self.machine_type = f"{self.family}-standard-2" if self.is_listed else TYPE
        self.key = f"compute/{self.project}/{HOME}/{self.name}"
        self.cloud = Cloud(lambda: self.now, self, partial(self.world.emit, "on_instance_event"))
        self.cloud.operation_time = self.cloud.boot_time = 0
        self.cloud.reservations[self.project, HOME, "mine"] = Reservation(TYPE, RESERVED)
        if "cluster maximum" in self.features:
            self.most = max(5, sum(group.least for group in self.groups.values()))
        self.head = self._create("head", 0)
        for number in range(2 * ("adopted workers" in self.features)):
            self._create("worker", number)
            self.has_dropped_a_pool = (HOME, True) not in self._places("cpu")
        self._create("worker", 2**32 - 1, cluster="another")
        self.cloud.advance()
        is_slow = "slow cloud" in self.features  # its operations outlast a lease
        self.cloud.operation_time, self.cloud.boot_time = (70, 30) if is_slow else (TICK, TICK)
        self.cloud.stop_time = 50 if is_slow or "slow shutdown" in self.features else TICK
        zones = [HOME, OTHER] * ("route" in self.features)
        zones = [HOME] if "route in one zone" in self.features else zones
        self.cloud.endpoint_groups = {(zone, "serve"): [] for zone in zones}
        self._publish_prices()
        self.configure()

    def _create(self, role, number, cluster=None, name=None):
        labels = {
            "ray-cluster-name": cluster or self.name,
            "ray-node-type": role,
            "ray-user-node-type": "cpu",
            "ray-node-status": "up-to-date",
        }
        name = name or f"ray-{self.name}-{role}-{number:08x}-compute"
        spot = {"networkInterfaces": NETWORK, "scheduling": {"preemptible": True}}
        own = {"labels": labels, "machineType": self.machine_type}
        return self.cloud.create(self.project, HOME, name, spot | own)

    @property
    def is_refused_manage(self):
        return bool(self.has("handed back")) or "TPU group" in self.features

    def node_type(self, group):
        return node_type(
            node_config=SPOT["node_config"] | {"machineType": self.machine_type},
            resources=SHAPES[group.name],
            min_workers=group.least,
            max_workers=group.most,
        )

    def _publish_prices(self):
        for is_dear, price in self.prices.items():
            for part, rate in (("core", price / 2), ("ram", 0)):
                key = rate_key(f"{self.family} {part}", spot=not is_dear)
                self.world.rates["us-central1"][key] = rate

    def follow_prices(self):
        self._publish_prices()
        if any(map(self.is_typed, self.groups)):
            self.configure()

    def is_typed(self, group):
        return not self.is_listed

    def configure(self):
        if self.has("unenrolled"):
            return self.world.store.unenroll(self.key)
        types = {group.name: self.node_type(group) for group in self.groups.values()}
        start = "--autoscaling-config=c.yaml" if self.has("handed back") else "--no-monitor"
        redis = f"RAY_REDIS_ADDRESS={self.subnet}.9.9:6379 " * ("redis" in self.features)
        file = launcher(
            cluster_name=self.name,
            provider={"project_id": self.project},
            groups=types,
            max_workers=min(self.most, 99),
            head_start_ray_commands=[f"{redis}ray start --head {start}"],
        )
        pools = [
            f"{g.name}=us-central1-{pool}"
            + f"@{self.prices[not _place(pool)[1]]}" * self.is_typed(g.name)
            for g in self.groups.values()
            for pool in g.pools
        ]
        choices = Choices(
            Mode(self.mode),
            policy=self.policy,
            pools=pools,
            prices=dict.fromkeys(filter(self.is_typed, types), str(self.prices[False])),
            endpoint_group="serve" * bool(self.cloud.endpoint_groups),
        )
        found = Surroundings(NETWORK)
        enrolled = enrolment(read_launcher_file(file, "f"), "f", choices, found)
        is_older = "TPU group" in self.features
        return self.world.store.enroll(with_unlisted_tpus(enrolled) if is_older else enrolled)

    # The cloud's guests

    def address(self):
        """From a range no larger than is needed, so that addresses are soon used again."""
        taken = {vm.ip for vm in self.cloud.vms.values()}
        return next(
            ip for n in range(len(taken), -1, -1) if (ip := f"{self.subnet}.0.{n}") not in taken
        )

    def boot(self, vm):
        group, broken = (
            vm.labels["ray-user-node-type"],
            self.has("broken set-up", vm.labels["ray-user-node-type"]),
        )
        if vm.labels["ray-cluster-name"] != self.name or self.is_deleted:
            return
        if vm.labels["ray-node-type"] == "head":
            self.start_head(vm, "")
        elif not broken and self.ray.head_runs:
            self.start_raylet(vm, vm.name * ("rayflex" in vm.labels), SHAPES[group])
        elif broken and broken[0].n % 2:  # the others hang
            vm.guest_attributes["rayflex/failed"] = "setup_commands 1"

    def halt(self, vm, *, silently):
        if silently:
            return self.shut_down(vm)
        is_overtaken = any(delivery.was_overtaken for delivery in self.world.deliveries)
        is_excused = self.is_deleted or is_overtaken or self.is_moved(vm.name)
        return self.ray.halt(vm, silently=is_excused or vm.status == "STOPPING")

    def platform_moves(self):
        if self.cloud.next_step <= self.now:
            self.world.stirred = self.now
            self.cloud.advance()

    # As it really is

    def workers(self):
        return [
            Worker(
                vm.name,
                vm.labels["ray-user-node-type"],
                STATES.get(vm.status, "running"),
                self.last_raylet.get(vm.name),
                vm,
                vm.zone,
                ends=vm.ends or math.inf,
                is_dear=not (is_spot(vm.properties) or other_market(vm.properties)),
            )
            for vm in self.cloud.vms.values()
            if (vm.labels["ray-cluster-name"], vm.labels["ray-node-type"]) == (self.name, "worker")
        ]

    def count_heads(self):
        return sum(vm.labels["ray-node-type"] == "head" for vm in self.cloud.vms.values())

    def _places(self, name):
        return [_place(pool) for pool in self.groups[name].pools or ["a:spot"]]

    def is_readable(self, zone=HOME):
        if zone == HOME:
            return not self.has("unlistable home")
        return not (self.has("unlistable zone") or self.has("zone outage"))

    def is_in_sight(self):
        """Without the head's zone it takes another, and a head that Rayflex has seen."""
        if self.is_readable():
            return True
        heads = {raylet.id.short for raylet in self.ray.alive if raylet.is_head}
        has_pool = any(zone == OTHER for name in self.groups for zone, _ in self._places(name))
        is_known = self.plan and heads and self.plan.ledger.gcs_heads == heads
        return has_pool and self.is_readable(OTHER) and is_known

    def leaves_orphans(self):
        """Only a head that Rayflex has seen, or that is still listed, is proof."""
        was_seen = self.plan and self.head.id in self.plan.ledger.records
        return self.is_readable() and (was_seen or self.head.id in self.cloud.vms)

    def supply(self, name):
        places = [p for p in self._places(name) if self.is_readable(p[0])]
        return 0 if self.has("broken set-up", name) else max(map(self._stock, places), default=0)

    def _stock(self, place):
        if place in self.cloud.sold_out:
            return 0
        if place[1] == MINE:
            vms = (vm for vm in self.cloud.vms.values() if vm.status != "TERMINATED")
            return RESERVED - sum(other_market(vm.properties) == MINE for vm in vms)
        return math.inf if self.cloud.stock is None or place[1] == FLEX else self.cloud.stock

    def is_troubled(self, name):
        is_short = self.cloud.stock == 0 or not all(map(self._stock, self._places(name)))
        is_unread = any(w.group == name and not self.is_readable(w.zone) for w in self.workers())
        return is_short or is_unread or self.has("broken set-up", name) or self.has("deadly work")

    def has_spot(self, name):
        return any(market is True for _, market in self._places(name))

    def highest_price(self, name):
        return max(self.prices[not market] for _, market in self._places(name))

    def can_remove(self, worker):
        return self.is_readable(worker.zone) and not worker.handle.properties.get(
            "deletionProtection"
        )

    def routed(self, workers):
        for worker in workers:
            group = self.cloud.endpoint_groups.get((worker.zone, "serve"))
            if group is not None and self.is_readable(worker.zone):
                yield worker, any(endpoint["instance"] == worker.name for endpoint in group)

    def left_behind(self):
        is_ours = self.mode_in_force == "manage" and self.leaves_orphans()
        return [
            w.name
            for w in self.workers()
            if is_ours and self.can_remove(w) and w.state != "suspended"
        ]

    # Rayflex's calls

    def compute(self, zone, name, method, *arguments, **options):
        def do():
            if not self.is_readable(zone):
                raise UNREACHED.with_traceback(None)
            if name == "delete":
                self._check_delete(zone, arguments[0])
            elif name == "start":
                self._check_start(arguments[0])
            elif name == "set_endpoints":
                self.check_mode("route", "assist", "manage")
            elif name == "set_labels" and self.has("revoked role"):
                raise refusal(403, [("forbidden", "Required 'compute.instances.setLabels'")])
            if name in LAUNCHES:
                return self._launch(zone, method, *arguments)
            return self._as_listed(zone, name, method(*arguments, **options))

        world = self.world
        refused = RATE_LIMITED if world.hazards and world.rng.random() < 0.5 else UNREACHED
        return world.call(do, is_write=name in WRITES, refusal=refused, lost=UNREACHED)

    def _as_listed(self, zone, name, result):
        world = self.world
        if name == "instances_nearby":
            return [vm for vm in result if self.is_readable(vm["zone"].rpartition("/")[2])]
        if name != "instances":
            return result
        if world.chance("new VMs unlisted"):
            result = [vm for vm in result if vm["status"] != "PROVISIONING"]
        earlier, self._lists[zone] = self._lists.get(zone, result), result
        result = earlier if world.chance("stale list") else result
        # Only a list can show what ran before Rayflex came, and Compute lists what is that old.
        is_partial = world.chance("partial list") and world.store.last_round(self.key)
        return [vm for vm in result if not is_partial or world.rng.random() < 0.6]

    def _launch(self, zone, method, body, *rest):
        properties, request_id = body.get("instanceProperties", body), rest[-1]
        group, made = (
            properties["labels"]["ray-user-node-type"],
            len(self.cloud.made),
        )
        is_new = all(
            o.get("clientOperationId") != request_id for o in self.cloud.operations.values()
        )
        if is_new and self._hangs:
            self._hangs -= 1
            self.upset(*self.groups)
            hung = {"name": request_id, "clientOperationId": request_id, "status": "RUNNING"}
            hung |= {
                "zone": zone,
                "operationType": "bulkInsert",
                "insertTime": format_time(self.now),
            }
            self.cloud.operations[request_id] = hung
        self.wrote()
        result = method(body, *rest)
        if len(self.cloud.made) > made:
            held = [w for w in self.workers() if w.holds_slot and self._leaves_a_trace(w)]
            # Each flex-start machine is a launch of its own, so only the first of a burst counts.
            market, count = other_market(properties), sum(w.group == group for w in held)
            is_more = market == FLEX and any(
                self.now - vm.created < 60 and other_market(vm.properties) == FLEX
                for vm in self.cloud.made[:made]
            )
            pool = request_id if is_more else zone + market
            self.check_launch(group, count, [worker.is_dear for worker in held], pool)
            self.promise(len(held) <= self.most, f"{len(held)} workers, over the maximum in all")
        return result

    def _leaves_a_trace(self, worker):
        """Nothing tells of one that is in no ledger, no listing and no Ray: the manual's limit."""
        is_remembered = worker.handle.created > self.ledger_lost_at
        return is_remembered or worker.is_in_ray or self.is_readable(worker.zone)

    def _check_start(self, which):
        """A person who acts between the look and the call cannot be seen."""
        self.check_restart((which, self.head.started), "manage")
        is_lost = which == self.head.id and self.lost_head_at is not None
        self.promise(
            is_lost or self.delivery.was_overtaken, "a head was started that was not taken"
        )
        if which != self.head.id:  # and then deletes one of the two, as the manual says
            self.world.after(0, partial(self.cloud.delete, self.cloud.vms[which]))

    def dead_heads(self):
        is_fresh = self.now < (self.lost_head_at or 0) + 600 and self.head.id in self.cloud.vms
        has_room = self.cloud.stock != 0 and (HOME, True) not in self.cloud.sold_out
        if (
            is_fresh
            and self.world.store.enrolment(self.key).head  # which the last release did not store
            and has_room
            and self.mode_in_force == "manage"
            and self.head.status == "TERMINATED"
        ):
            yield "its head was preempted"

    def _check_delete(self, zone, which):
        def find():
            return next(
                (v for v in self.cloud.in_zone(self.project, zone) if which in (v.id, v.name)), None
            )

        is_free = (vm := find()) and vm.status == "TERMINATED" and zone == HOME
        if is_free and "names are reused" in self.features:
            del self.cloud.vms[vm.id]
            self._create("worker", 0, cluster="another", name=vm.name)
        if vm := find():
            is_ours = any(worker.handle is vm for worker in self.workers())
            self.promise(is_ours, f"{vm.name} is not our worker")
            if vm.status not in ("PROVISIONING", "RUNNING"):
                self.check_mode("remove", "assist", "manage")
            elif self.check_removal(vm.name, [r for r in self.ray.raylets if r.vm is vm]):
                self.check_budget(vm.name)

    # Steps

    sold_out = fault("sold out", weight=2)
    unlistable_zone = fault("unlistable zone", weight=2)
    unlistable_home = fault("unlistable home")
    broken_set_up = fault("broken set-up", weight=1.5)
    revoked_role = fault("revoked role", weight=0.3)

    def follow_faults(self):
        """A group's first pool is sold out, or all of them."""
        places = (self._places(s.group)[: None if s.n % 2 else 1] for s in self.has("sold out"))
        self.cloud.sold_out = {place for each in places for place in each if place[1] != MINE}
        queueing = {zone for zone, market in self.cloud.sold_out if market == FLEX}
        for zone in sorted(self.cloud.queueing - queueing):
            self.cloud.grant(zone)
        self.cloud.queueing = queueing
        self.cloud.stock = self.cloud.stock if self.has("low stock") else None

    @step(lasting=True, weight=1.5)
    def low_stock(self, step):
        self.cloud.stock, self.cloud.checks_stock_first = (step.n + 1) // 2, step.at // TICK % 2

    @step(weight=1.5)
    def hung_launch(self, step):
        self._hangs = 1

    @step(lasting=True)
    def zone_outage(self, step):
        for worker in (w for w in self.workers() if w.zone == OTHER and w.state == "running"):
            self.cloud.preempt(worker.handle)
            self.upset(worker.group)

    def preempt(self, worker, which):
        if notice := 40 * (which % 2):
            self.warn(worker.name, notice)
        if worker.raylet:
            self.expect_loss(worker.raylet, worker.handle, lambda record: record.node)
        self.cloud.preempt(worker.handle, notice=notice, delete=which % 3 == 0)

    @step(weight=2)
    def known_end(self, step):
        """As if they had been bought for a time, which is over in a while."""
        for worker in self.some_workers(step):
            if (vm := worker.handle).status == "RUNNING":
                limit = {"maxRunDuration": {"seconds": "1"}, "instanceTerminationAction": "DELETE"}
                scheduling = vm.properties.get("scheduling", {}) | limit
                vm.properties = vm.properties | {"scheduling": scheduling}
                self.cloud.limit(vm, ends := self.now + 300 * (1 + step.n % 3))
                self.world.after(ends - self.now, partial(self.upset, worker.group))
                for left in (110, 50):  # so that the oracle looks then
                    self.world.after(ends - self.now - left, tuple)

    @step()
    def empty_notice(self, step):
        """Which nothing follows: for workers, and for the head."""
        for vm in (self.head, *(worker.handle for worker in self.some_workers(step))):
            self.noticed.add(vm.name)
            self.world.emit("on_instance_event", vm_events.notice(vm, self.now, 30))

    @step(weight=0.5)
    def false_events(self, step):
        for vm in (worker.handle for worker in self.some_workers(step)):
            notice = vm_events.notice(vm, self.now, 30)
            for event in (
                vm_events.log_entry(vm, "compute.instances.preempted", self.now),
                notice | {"data": notice["data"] | {"id": "1"}},
                vm_events.notice(vm, vm.created - 20, 170),
            ):
                self.world.emit("on_instance_event", event)

    @step(weight=0.5)
    def suspension(self, step):
        for worker in self.some_workers(replace(step, n=1)):
            worker.handle.status = "SUSPENDED"
            self.ray.halt(worker.handle, silently=True)

    @step(lasting=True, weight=0.5)
    def deletion_protection(self, step):
        def protect(is_on):
            for vm in vms:
                vm.properties = vm.properties | {"deletionProtection": is_on}

        vms = [worker.handle for worker in self.some_workers(replace(step, n=1))]
        protect(True)
        return partial(protect, False)

    @step(lasting=True)
    def lost_head(self, step):
        """Compute takes it, and may delete it; or a person stops it. At the end comes `ray up`."""

        def ray_up():
            if not self.has("lost head") and self.head.status in ("STOPPING", "TERMINATED"):
                self.head = self._create("head", len(self.cloud.made))
                self.upset(*self.groups)

        if step.n == 4:
            self.ray.halt(self.head, silently=True)
            self.cloud.stop(self.head)
            self.lost_head_at = None
        elif self.head.status == "RUNNING":
            self.cloud.preempt(self.head, delete=step.n == 1)
            self.lost_head_at = self.now
        self.upset(*self.groups)
        return ray_up

    @step(weight=0.7)
    def dropped_pool(self, step):
        self.groups[step.group] = replace(self.groups[step.group], pools=())
        self.has_dropped_a_pool = True
        self.configure()

    @step(lasting=True, weight=0.7)
    def unenrolled(self, step):
        def enroll():
            self.configure()
            self.world.bus.schedule(recheck_task(self.key, self.now))  # as the command does

        self.losses.clear()
        self.configure()
        return enroll

    def delete_cluster(self):
        """As `ray down` does: it misses what is on order, and other zones."""
        for vm in (self.head, *(worker.handle for worker in self.workers())):
            if (vm is self.head or vm.status == "RUNNING") and vm.zone == HOME:
                vm.properties = vm.properties | {"deletionProtection": False}
                self.cloud.delete(vm)
