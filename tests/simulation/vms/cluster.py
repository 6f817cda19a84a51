"""A simulated cluster on Compute Engine."""

import math
from functools import partial

from rayflex.inputs.pricing.markets import other_market
from rayflex.inputs.pricing.table import rate_key
from rayflex.model.cluster import Mode
from rayflex.platforms.compute.launcher.enrolling import Choices, Surroundings, enrolment
from rayflex.platforms.compute.launcher.file import read_launcher_file
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.launch_checks import is_spot
from rayflex.sandbox.compute.markets import Reservation
from tests.simulation.cluster import Cluster, Worker
from tests.simulation.hazards import TICK
from tests.simulation.history import SHAPES
from tests.simulation.vms.calls import Calls
from tests.simulation.vms.places import FLEX, HOME, MINE, OTHER, place_of
from tests.simulation.vms.steps import VmSteps
from tests.support.files import launcher, node_type
from tests.support.tpus import with_unlisted_tpus
from tests.support.world import SPOT

NETWORK, RESERVED, TYPE = [{"network": "default"}], 2, "h4d-standard-2"
LISTED = ("n2", "n2d", "e2")  # a family for each cluster, whose price is that of its two cores
STATES = {"PENDING": "requested"} | {
    "SUSPENDED": "suspended",
    "STOPPING": "stopping",
    "TERMINATED": "stopped",
}


class OnVms(Calls, VmSteps, Cluster):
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
            + f"@{self.prices[not place_of(pool)[1]]}" * self.is_typed(g.name)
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
        return [place_of(pool) for pool in self.groups[name].pools or ["a:spot"]]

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
