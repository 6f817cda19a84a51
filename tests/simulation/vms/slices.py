"""A simulated cluster on VMs, one of whose groups may be TPU slices."""

import json
from types import SimpleNamespace

from msgspec.structs import replace

from rayflex.model.times import parse_time
from rayflex.sandbox.ray_nodes import start_variables
from tests.simulation.cluster import Worker
from tests.simulation.history import SHAPES
from tests.simulation.steps import step
from tests.simulation.vms.cluster import OnVms
from tests.simulation.vms.compute import RATE_LIMITED, UNREACHED
from tests.simulation.vms.places import HOME
from tests.support.tpus import tpu_type

HOSTS, KIND = 2, "v5p-16"
LAUNCHES, REMOVALS = ("create_node", "create_request"), ("delete_node", "delete_request")
WRITES = (*LAUNCHES, *REMOVALS, "set_labels")
STATES = {"DELETING": "stopping", "PREEMPTED": "stopped"}
# Of a request that has no node. One that has failed stays, and costs nothing.
REQUEST_STATES = {"DELETING": "stopping", "SUSPENDED": "stopped"}
# The checks of these count machines, or take a group's machines to be VMs.
OF_VMS_ONLY = ("cluster maximum", "adopted workers")


class WithSlices(OnVms):
    FEATURES = OnVms.FEATURES | {"slices": 0.25}

    def __init__(self, world, spec):
        self.sliced, self._condemned, self._ordered_at = "", set(), 0
        if "slices" in spec.features:
            *others, last = spec.groups
            last = replace(last, hosts=HOSTS, most=max(last.least, last.most // HOSTS))
            features = tuple(each for each in spec.features if each not in OF_VMS_ONLY)
            self.sliced, spec = last.name, replace(spec, groups=(*others, last), features=features)
        super().__init__(world, spec)

    def begin(self):
        super().begin()
        cloud, tpus = self.cloud, self.cloud.tpus
        tpus.create_time, tpus.boot_time = cloud.operation_time, cloud.boot_time
        tpus.delete_time = cloud.stop_time

    def node_type(self, group):
        if group.name != self.sliced:
            return super().node_type(group)
        limits = {"min_workers": group.least, "max_workers": group.most}
        resources, spot = {"CPU": 0} | SHAPES[group.name], {"schedulingConfig": {"spot": True}}
        return tpu_type(KIND, resources=resources, node_config=spot, **limits)

    def is_typed(self, group):
        return group == self.sliced or super().is_typed(group)

    def address(self):
        hosts = (host for node in self.cloud.tpus.nodes.values() for host in node.hosts)
        taken = {vm.ip for vm in (*self.cloud.vms.values(), *hosts)}
        ips = (f"{self.subnet}.0.{n}" for n in range(len(taken), -1, -1))
        return next(ip for ip in ips if ip not in taken)

    def start_raylet(self, machine, instance, total):
        if "-tpu-" in machine.name:
            total = json.loads(start_variables(machine)["RAY_OVERRIDE_RESOURCES"])
        super().start_raylet(machine, instance, total)

    def halt(self, vm, *, silently):
        if vm.name in self._condemned or (silently and "-tpu-" in vm.name):  # it has no shutdown
            return self.ray.halt(vm, silently=True)
        return super().halt(vm, silently=silently)

    # As it really is

    def _slice_of(self, worker):
        return next((n for n in self.cloud.tpus.nodes.values() if worker.handle in n.hosts), None)

    def workers(self):
        return [*super().workers(), *self._hosts(), *self._requested()]

    def _requested(self):
        tpus = self.cloud.tpus
        for path in sorted(tpus.requests.keys() - {node.request for node in tpus.nodes.values()}):
            (_, _, _, zone, _, name), request = path.split("/"), tpus.requests[path]
            state = REQUEST_STATES.get(request["state"]["state"], "requested")
            created = parse_time(request["createTime"])
            handle = SimpleNamespace(properties={}, created=created, status="PENDING")
            for host in (f"{name}-{number}" for number in range(HOSTS)):
                yield Worker(
                    host, self.sliced, state, self.last_raylet.get(host), handle, zone, name
                )

    def _hosts(self):
        return [
            Worker(
                host.name,
                self.sliced,
                STATES.get(node.state, "running"),
                self.last_raylet.get(host.name),
                host,
                host.zone,
                host.name.rpartition("-")[0],
                is_dear=node.market == "on-demand",
            )
            for node in self.cloud.tpus.nodes.values()
            for host in node.hosts
        ]

    def routed(self, workers):
        """An endpoint group takes only Compute's own VMs."""
        return super().routed([worker for worker in workers if not worker.replica])

    # Rayflex's calls

    def tpu_api(self, zone, name, method, *arguments):
        def do():
            if not self.is_readable(zone):
                raise UNREACHED.with_traceback(None)
            if name in REMOVALS:
                self._check_slice_removal(arguments[0])
            result = method(*arguments)
            if name in LAUNCHES:
                held = [w for w in self.workers() if w.holds_slot and self._leaves_a_trace(w)]
                count = sum(worker.group == self.sliced for worker in held)
                # Each slice is a launch of its own, so only the first of a burst counts.
                is_more, self._ordered_at = self.now < self._ordered_at + 5, self.now
                pool = arguments[0] if is_more else zone + name
                self.check_launch(self.sliced, count, [w.is_dear for w in held], pool)
            is_partial = name == "nodes" and world.chance("partial list")
            return [node for node in result if world.rng.random() < 0.6] if is_partial else result

        world = self.world
        refused = RATE_LIMITED if world.hazards and world.rng.random() < 0.5 else UNREACHED
        return world.call(do, is_write=name in WRITES, refusal=refused, lost=UNREACHED)

    def _check_slice_removal(self, name):
        for host in (worker for worker in self.workers() if worker.replica == name):
            if host.state != "running":
                self.check_mode("remove", "assist", "manage")
            else:
                self.check_removal(host.name, [r for r in self.ray.raylets if r.vm is host.handle])
            self._condemned.add(host.name)

    # Steps. One that strikes a single VM makes a slice lose that host.

    def follow_faults(self):
        super().follow_faults()
        markets = {True: "spot", False: "on-demand"}
        self.cloud.tpus.sold_out = {(zone, markets.get(m, m)) for zone, m in self.cloud.sold_out}

    def preempt(self, worker, which):
        if (node := self._slice_of(worker)) is None:
            return super().preempt(worker, which)
        for host in (h for h in node.hosts if h.name in self.last_raylet and node.state == "READY"):
            self.expect_loss(self.last_raylet[host.name], host, lambda record: record.node)
        return self.cloud.tpus.preempt(node)

    @step(weight=5, needs="slices")
    def preempted_slice(self, step):
        for worker in self.some_workers(replace(step, group=self.sliced)):
            self.preempt(worker, 0)

    @step(weight=5, needs="slices")
    def lost_host(self, step):
        """The API goes on calling its slice ready."""
        for worker in self.some_workers(replace(step, group=self.sliced))[-1:]:
            if worker.replica:
                self.ray.halt(worker.handle, silently=True)

    def delete_cluster(self):
        super().delete_cluster()
        for node in list(self.cloud.tpus.nodes.values()):
            if node.state == "READY" and node.hosts[0].zone == HOME:
                self.cloud.tpus.delete_node(node)
