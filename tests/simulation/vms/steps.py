"""What can happen to a cluster on Compute Engine."""

from functools import partial

from msgspec.structs import replace

from rayflex.model.events import recheck_task
from rayflex.sandbox.compute import vm_events
from tests.simulation.hazards import TICK
from tests.simulation.steps import fault, step
from tests.simulation.vms.places import FLEX, HOME, MINE, OTHER


class VmSteps:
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
