"""The product's own delivery, rounds, rules, Compute adapter and store, over a trace.

Simulated: the cloud, in memory, and Ray. The product sees the trace only by what the cloud does.
"""

import contextlib
import io
import random
from functools import partial
from unittest import mock

import msgspec

from rayflex.backends.sqlite.store import SqliteStore
from rayflex.clients.gcs.credentials import Keyring
from rayflex.clients.google import Google
from rayflex.controller import delivery, probe, sweep
from rayflex.controller.usage import recorded
from rayflex.garbage import collect_garbage_rarely
from rayflex.model.cluster import Mode
from rayflex.platforms.compute.launcher.enrolling import Choices, Surroundings, enrolment
from rayflex.platforms.compute.platform import ComputePlatform
from rayflex.ports import Services
from rayflex.rules.usage.totals import summed
from rayflex.sandbox.compute.cloud import Cloud
from rayflex.sandbox.compute.launch_checks import is_spot
from rayflex.sandbox.compute.vm_events import pushed
from rayflex.sandbox.sandbox import create_head
from rayflex.settings import Settings
from tests.simulation.bus import Bus
from tests.simulation.installation import Memory
from tests.simulation.vms.compute import MemoryZone
from tests.support.files import launcher_file
from tests.support.simulated_ray import SimulatedRay
from tests.support.world import KEY, SPOT, START

ACTORS, JOIN, EVENT, WARM_UP, SPOT_PRICE, PRICE = 3, 120, 5, 150, 1, 3
BEGIN = (
    START + 17
)  # so that no sweep falls on the start of a span, and sees a loss before its event
DEAD_KEPT = 600  # GCS keeps a thousand dead nodes, which would only slow this down


class Replicas(SimulatedRay):
    """Its actors are Serve's replicas: one leaves a drained node as soon as another has room."""

    moves = 0

    def drain(self, action):
        self.moves += bool(self._raylet(action.node).actors)
        return super().drain(action)

    def tick(self):
        for raylet in (r for r in self.alive if r.draining and r.silent_since is None):
            homes = (r for r in self.ready if not r.draining and not r.actors)
            if raylet.actors and (home := next(homes, None)):
                home.actors, raylet.actors = raylet.actors, []
        super().tick()
        self.raylets = [
            r for r in self.raylets if not r.death or self.clock() < r.idle_since + DEAD_KEPT
        ]

    @property
    def ready(self):
        return [r for r in self.alive if r.silent_since is None and not r.is_head]


class Market(Cloud):
    """A stock-out is answered at once, as when Compute checks its capacity first."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.capacity, self.checks_stock_first = {}, True

    def held(self, zone):
        own = (vm for vm in self.vms.values() if vm.zone == zone and is_spot(vm.properties))
        return [vm for vm in own if vm.status != "TERMINATED"]

    def bulk_insert(self, project, zone, body, request_id):
        room = max(0, self.capacity[zone] - len(self.held(zone)))
        self.stock = room if is_spot(body["instanceProperties"]) else None
        for name in list(self.operations)[:-60]:
            del self.operations[name]
        return super().bulk_insert(project, zone, body, request_id)


class Run:
    def __init__(self, trace, spare=0, *, policy=None, seed=0):
        self.trace, self.now, self.rng = trace, START - 600, random.Random(seed)
        self.zones = [
            f"us-central1-{chr(97 + n % 26) * (1 + n // 26)}" for n in range(len(trace.zones))
        ]
        self.ray, self.bus, self.store = Replicas(self.clock), Bus(), SqliteStore(Memory())
        self.cloud = Market(self.clock, self.ray, self._emit)
        self.cloud.operation_time = self.cloud.boot_time = 0
        file = launcher_file(SPOT | {"max_workers": 20}, max_workers=20, idle_timeout_minutes=5)
        head = create_head(self.cloud, file)
        self.cloud.advance()
        self.cloud.operation_time, self.cloud.boot_time, self.cloud.stop_time = 1, JOIN - 1, 1
        pools = [f"cpu={zone}:spot@{SPOT_PRICE}" for zone in self.zones]
        pools.append(f"cpu={self.zones[0]}:on-demand@{PRICE}")
        policy = {"spot": True, "spare": spare, "movable": "cpu"} if policy is None else policy
        choices = Choices(Mode.MANAGE, policy=policy, pools=pools)
        found = Surroundings(head.properties["networkInterfaces"])
        self.store.enroll(enrolment(file, "cluster.yaml", choices, found))
        google, settings = Google("http://127.0.0.1:1"), Settings()
        platform = ComputePlatform(self.store, google, Keyring({}, google), map)
        probes = settings.probe_busy, settings.probe_rest
        self.services = Services(self.store, self.bus, self.bus, [platform], self.clock, *probes)
        self.paid = self.down = self.waited = 0
        self._seen = None

    def clock(self):
        return self.now

    def _emit(self, event):
        self.bus.put("on_instance_event", pushed(event), self.now + EVENT)

    def _deliver(self):
        """A probe is left out while Ray is as the last one found it."""
        while due := self.bus.take(self.now):
            for target, event in due:
                state = (
                    [(r.id, r.death, r.draining) for r in self.ray.raylets],
                    len(self.ray.pending),
                )
                if target != "probe_gcs" or state != self._seen:
                    handle = probe.probe if target == "probe_gcs" else delivery.reconcile
                    body = event if type(event) is bytes else msgspec.json.encode(event)
                    assert delivery.deliver(self.services, [], body, handle)[1] == 204
                    self._seen = state if target == "probe_gcs" else self._seen
                    self.ray.tick()
                else:
                    self._skipped = event
        self._state_changed()

    def _state_changed(self):
        state = [(r.id, r.death, r.draining) for r in self.ray.raylets], len(self.ray.pending)
        if state != self._seen and (event := vars(self).pop("_skipped", None)):
            period = self.services.probe_busy
            self.bus.put("probe_gcs", event, (self.now // period + 1) * period)

    def _span(self, number):
        for zone, counts in zip(self.zones, self.trace.zones, strict=True):
            self.cloud.capacity[zone], held = counts[number], self.cloud.held(zone)
            self.cloud.stop_time = 0
            for vm in self.rng.sample(held, max(0, len(held) - counts[number])):
                self.cloud.preempt(vm)
            self.cloud.stop_time = 1

    def _count(self, until):
        seconds = until - self.now
        workers = (vm for vm in self.cloud.vms.values() if vm.labels["ray-node-type"] == "worker")
        live = [is_spot(vm.properties) for vm in workers if vm.status != "TERMINATED"]
        self.paid += seconds * sum(SPOT_PRICE if spot else PRICE for spot in live)
        self.waited += seconds * (self.ray.running < ACTORS)
        if len(self.ray.ready) < ACTORS:
            self.down += max(0, until - max(self.now, BEGIN + WARM_UP))
        self.now = until

    def _live(self):
        self.now, end, span = BEGIN, BEGIN + self.trace.seconds, 0
        self.ray.want(ACTORS)
        sweeps = BEGIN  # enrolling asks for a round
        while self.now < end:
            if self.now >= BEGIN + span * self.trace.gap:
                self._span(span)
                span += 1
            self.cloud.advance()
            self.ray.tick()
            if self.now >= sweeps:
                sweep.sweep_clusters(self.services)
                sweeps = (self.now // 60 + 1) * 60
            self._deliver()
            self._count(
                min(
                    end,
                    sweeps,
                    BEGIN + span * self.trace.gap,
                    self.cloud.next_step,
                    self.bus.next_due,
                )
            )

    def beside_the_report(self):
        told = summed(*recorded(self.store, KEY, BEGIN, self.now))
        return {
            "cost": (self.paid / 3600, told.total.cost),
            "seconds of waiting": (self.waited, told.waiting_seconds),
        }

    def result(self):
        collect_garbage_rarely()
        zone = partial(MemoryZone, self.cloud)
        with (
            mock.patch("rayflex.clients.compute.api.Zone", lambda _, *place: zone(*place)),
            mock.patch(
                "rayflex.platforms.compute.site.connect",
                lambda *_: contextlib.nullcontext(self.ray),
            ),
            mock.patch("rayflex.controller.reconcile.log_round", lambda *_: None),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            self._live()
        assert not self.ray.harm, self.ray.harm
        seconds = self.trace.seconds
        return {
            "availability": round(1 - self.down / (seconds - WARM_UP), 6),
            "cost": round(self.paid / (ACTORS * PRICE * seconds), 5),
            "moves": self.ray.moves,
        }
