"""A life on Compute Engine."""

from functools import partial

from rayflex.clients.gcs.credentials import Keyring
from rayflex.clients.google import Google
from rayflex.model.cluster import Mode
from rayflex.platforms.compute.launcher.enrolling import Choices, Surroundings, enrolment
from rayflex.platforms.compute.platform import ComputePlatform
from rayflex.sandbox.compute import vm_events
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.launch_checks import is_spot
from tests.simulation.compute import RATE_LIMITED, UNREACHED, MemoryZone
from tests.simulation.hazards import TICK, Port
from tests.simulation.life import Life
from tests.simulation.promises import POLICY
from tests.support.files import launcher_file
from tests.support.world import KEY, SPOT

PLACE, NETWORK = ("demo-project", "us-central1-a"), [{"network": "default"}]
POOLS = ["cpu=us-central1-a:spot@1", "cpu=us-central1-b:on-demand@2"]
WRITES = ("bulk_insert", "delete", "set_labels")


class OnVms(Life):
    key, has_notices = KEY, True

    def begin(self, adopt=None):
        rng, google = self.rng, Google("http://127.0.0.1:1")
        self.cloud = Cloud(lambda: self.now, self, partial(self.emit, "on_instance_event"))
        self.cloud.operation_time, self.cloud.boot_time, self.cloud.stop_time = rng.choice(
            [(3, 6, 3), (12, 15, 45), (75, 15, 45)]  # the last outlasts a lease
        )
        self.pools, self.cap, self._lists = (
            POOLS * rng.randrange(2),
            rng.choice([None, self.most + 1]),
            {},
        )
        self.patch(
            "rayflex.clients.compute.api.Zone",
            lambda _, *place: Port(
                MemoryZone(self.cloud, *place), partial(self._compute_call, place)
            ),
        )
        self.patch("rayflex.platforms.compute.site.connect", lambda *_: self.gcs)
        self.services.platforms.append(
            ComputePlatform(self.services.store, google, Keyring({}, google), map)
        )
        self.head = self._create("ray-demo-head-00000000-compute", "head")
        for number in range(rng.randrange(3) if adopt is None else adopt):
            self._create(f"ray-demo-worker-{number:08x}-compute", "worker")
        self._create("ray-demo-worker-ffffffff-compute", "worker", cluster="another")
        self.run(self.cloud.operation_time + self.cloud.boot_time + 3)
        self.configure()

    def _create(self, name, role, cluster="demo"):
        labels = {
            "ray-cluster-name": cluster,
            "ray-node-type": role,
            "ray-user-node-type": "cpu",
            "ray-node-status": "up-to-date",
        }
        return self.cloud.create(
            *PLACE,
            name,
            {"labels": labels, "networkInterfaces": NETWORK, "scheduling": {"preemptible": True}},
        )

    def configure(self):
        file = launcher_file(SPOT | {"min_workers": self.least}, max_workers=self.most)
        joins_in = POLICY["join_timeout"] + self.cloud.operation_time
        policy = POLICY | {"spend_cap": self.cap, "join_timeout": joins_in}
        choices = Choices(Mode(self.mode), policy=policy, pools=self.pools, prices={"cpu": "1"})
        self.store.enroll(enrolment(file, "f", choices, Surroundings(NETWORK)))

    # The cloud's guests

    def address(self):
        """From a range no larger than is needed, so that addresses are soon used again."""
        taken = {vm.ip for vm in self.cloud.vms.values()}
        return next(
            ip
            for n in range(len(taken), -1, -1)
            if (ip := f"10.0.{n // 250}.{n % 250}") not in taken
        )

    def boot(self, vm):
        if self._is_ours(vm) and not self.deleted:
            self.ray.boot(vm)
            if not self.ray.set_up_works and int(vm.id) % 2:  # the others hang
                vm.guest_attributes["rayflex/failed"] = "setup_commands 1"

    def halt(self, vm, *, silently):
        self.ray.halt(vm, silently=silently or self.deleted or self._is_overtaken())

    def _is_overtaken(self):
        return any(delivery.was_overtaken for delivery in self.deliveries)

    def _is_ours(self, vm):
        return vm.labels["ray-cluster-name"] == "demo"

    def _compute_call(self, place, name, method, *arguments):
        def do():
            if name == "delete":
                self._check_delete(place, arguments[0])
            made, result = len(self.cloud.made), method(*arguments)
            if len(self.cloud.made) > made:
                live = [vm for vm in self.all_workers() if vm.status in ("PROVISIONING", "RUNNING")]
                self.check_launch(len(live))
                spent = sum(2 - is_spot(vm.properties) for vm in live)
                self.promise(not self.cap or spent <= self.cap, "the spend cap was passed")
            if name == "instances":
                if self.chance("new VMs unlisted"):
                    result = [vm for vm in result if vm["status"] != "PROVISIONING"]
                earlier, self._lists[place] = self._lists.get(place, result), result
                result = earlier if self.chance("stale list") else result
                result = (
                    [vm for vm in result if self.rng.random() < 0.6]
                    if self.chance("partial list")
                    else result
                )
            return result

        refusal = RATE_LIMITED if self.hazards and self.rng.random() < 0.5 else UNREACHED
        return self.call(do, is_write=name in WRITES, refusal=refusal, lost=UNREACHED)

    def _check_delete(self, place, which):
        def find():
            return next(
                (vm for vm in self.cloud.in_zone(*place) if which in (vm.id, vm.name)), None
            )

        if (
            (vm := find())
            and vm.status == "TERMINATED"
            and vm.zone == PLACE[1]
            and self.chance("name reused")
        ):
            del self.cloud.vms[vm.id]
            self._create(vm.name, "worker", cluster="another")
        if vm := find():
            self.promise(self._is_ours(vm) and vm is not self.head, f"{vm.name} is not our worker")
            if vm.status in ("PROVISIONING", "RUNNING"):
                self.check_removal(
                    vm.name, [raylet for raylet in self.ray.raylets if raylet.vm is vm]
                )
            else:
                self.check_mode("remove", "assist", "manage")

    def world_moves(self):
        self.cloud.advance()

    def all_workers(self):
        return [vm for vm in self.cloud.vms.values() if self._is_ours(vm) and vm is not self.head]

    def running_workers(self):
        return [vm for vm in self.all_workers() if vm.status in ("PROVISIONING", "RUNNING")]

    def preempt(self, vm):
        if notice := self.rng.choice([0, 0, 20]):
            self.noticed.add(vm.name)
        self.cloud.preempt(vm, notice=notice, delete=self.rng.random() < 0.4)

    def mishaps(self):
        return [
            self.stock_out,
            self.false_events,
            self.raylet_crash,
            self.broken_set_up,
            self.head_notice,
        ]

    def lose(self, raylet):
        self.noticed.add(raylet.vm.name)
        self.cloud.preempt(raylet.vm, notice=2 * TICK)

    def is_at_a_limit(self):
        spent = sum(2 - is_spot(vm.properties) for vm in self.all_workers())
        return super().is_at_a_limit() or (self.cap and spent >= self.cap)

    def head_notice(self):
        """Which nothing follows."""
        self.emit("on_instance_event", vm_events.notice(self.head, self.now, 30))

    def stock_out(self):
        self.cloud.checks_stock_first = self.rng.random() < 0.5
        self.cloud.stock, self.cloud.sold_out = self.rng.choice(
            [(0, set()), (1, set()), (None, {(PLACE[1], True)})]
        )

    def false_events(self):
        for vm in self.some_workers(2):
            notice = vm_events.notice(vm, self.now, 30)
            self.emit(
                "on_instance_event",
                vm_events.log_entry(vm, "compute.instances.preempted", self.now),
            )
            self.emit("on_instance_event", notice | {"data": notice["data"] | {"id": "1"}})
            self.emit("on_instance_event", vm_events.notice(vm, vm.created - 20, 170))

    def raylet_crash(self):
        for vm in self.some_workers(3):
            for raylet in (raylet for raylet in self.ray.alive if raylet.vm is vm):
                self.ray.die(raylet, "crashed")

    def broken_set_up(self):
        self.ray.set_up_works = False

    def faults_end(self):
        self.cloud.stock, self.cloud.sold_out, self.ray.set_up_works = None, set(), True

    def delete_cluster(self):
        """As `ray down` does: it misses what is on order, and other zones."""
        for vm in (
            self.head,
            *(
                vm
                for vm in self.running_workers()
                if vm.status == "RUNNING" and vm.zone == PLACE[1]
            ),
        ):
            self.cloud.delete(vm)

    def left_behind(self):
        return self.mode == "manage" and [vm.name for vm in self.all_workers()]
