"""Lives a history with the real delivery, reconcile, rules, platforms and SQLite store."""

import random
import zlib
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import msgspec

from rayflex.backends.documents import unpack
from rayflex.backends.sqlite.database import Database
from rayflex.backends.sqlite.store import SqliteStore
from rayflex.clients.gcs.credentials import Keyring
from rayflex.clients.google import Google
from rayflex.controller import delivery, probe, reconcile, sweep
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.errors import Unavailable
from rayflex.platforms.compute.launcher.in_force import cluster_in_force
from rayflex.platforms.compute.platform import ComputePlatform
from rayflex.platforms.kuberay.objects.ray_cluster import read_ray_cluster
from rayflex.platforms.kuberay.platform import KubeRayPlatform
from rayflex.platforms.kuberay.secrets import Secrets
from rayflex.ports import Services
from rayflex.rules.decide import decide
from rayflex.rules.scaling.planner.solve import solve
from rayflex.sandbox.compute.vm_events import pushed
from tests.simulation import reach
from tests.simulation.bus import Bus
from tests.simulation.hazards import HAZARDS, TICK, Hazards, Port
from tests.simulation.kuberay.cluster import OnKubeRay
from tests.simulation.kuberay.kubernetes import MemoryKubernetes
from tests.simulation.oracle import Oracle
from tests.simulation.safety import Broken
from tests.simulation.stored import check_growth
from tests.simulation.vms.compute import MemoryTpus, MemoryZone
from tests.simulation.vms.slices import WithSlices
from tests.support.world import START, Crash

PLATFORMS = {"vms": WithSlices, "kuberay": OnKubeRay}
STORE_WRITES = ("record", "acquire", "save", "release", "forget", "schedule", "publish")
AFTERMATH = 150  # of a storm: a dead reconcile's lease runs out, and late events come
UNCOMPRESSED = SimpleNamespace(compress=bytes, decompress=bytes, error=zlib.error)
LONGEST = 4 * 3600  # after the last step
MOST_CALLS = 50_000  # of the functions, so that a history without end fails


@dataclass
class Delivery:
    """What was so when one function call began, and what it has met since."""

    began: float
    skew: float
    settings: dict  # by cluster: how many times they had been changed
    heard: set = field(default_factory=set)  # the clusters whose GCS has answered it
    listed: set = field(default_factory=set)  # those whose pods it has listed
    was_overtaken: bool = False


class Memory(Database):
    def __init__(self):
        super().__init__(Path(":memory:"))
        self._connection = self._connect()


def _remembered(pure):
    """Most reconciles read the same spec as the last did, and have the same problem to solve."""
    answers = {}

    def answer(*arguments, **options):
        if (key := msgspec.msgpack.encode([arguments, options])) not in answers:
            answers[key] = pure(*arguments, **options)
        return answers[key]

    return answer


class Installation(Hazards):
    def __init__(self, history, *, journal=False):
        self.history, self.rng, self.now = history, random.Random(history.seed), START
        self.hazards, self.deliveries, self.later, self.clusters = {}, [], [], {}
        self.calm_from = self.stirred = START
        self.is_ray_still, self.calls = False, 0
        self.database, self.bus = Memory(), Bus()
        self.store, self.api = SqliteStore(self.database), MemoryKubernetes(lambda: self.now)
        self.api.on_change = self._changed
        self.keeps_journal = journal
        store, bus = Port(self.store, self._store_call), Port(self.bus, self._store_call)
        google, api = Google("http://127.0.0.1:1"), Port(self.api, self._api_call)
        keyring, self.rates = Keyring({}, google), {"us-central1": {}}
        prices = SimpleNamespace(table=lambda _: PriceTable(self.rates, self.now))
        platforms = {
            "vms": ComputePlatform(store, google, keyring, map, prices),
            "kuberay": KubeRayPlatform(api, "", google, Secrets(api, keyring), self.clock, map),
        }
        used = [
            p for name, p in platforms.items() if name in {c.platform for c in history.clusters}
        ]
        self.services = Services(store, bus, bus, used, self.clock, 30, 60, map, 1e7 * journal)

    def clock(self):
        return self.now + (self.deliveries[-1].skew if self.deliveries else 0)

    def emit(self, target, event):
        for _ in range(0 if self.chance("event lost") else 1 + self.chance("event repeated")):
            delay = self.rng.randrange(90) if self.chance("event late") else 0
            self.bus.put(target, pushed(event), self.now + delay)

    def after(self, seconds, step):
        self.later.append((self.now + seconds, step))

    def storm(self, seconds):
        self.hazards = {name: HAZARDS[name] for name in self.history.hazards}
        self.calm_from = self.now + seconds + AFTERMATH
        self.after(seconds, lambda: setattr(self, "hazards", {}))

    # The outside, as Rayflex calls it

    def _at(self, address):
        """Each cluster has a range of addresses: 10.N.*.*"""
        return self.clusters[f"c{address.split('.')[1]}"]

    def _outside(self):
        def zone(google, project, name):
            cluster = self.clusters[project.removeprefix("project-")]
            return Port(MemoryZone(cluster.cloud, project, name), partial(cluster.compute, name))

        def tpus(google, project, name):
            cluster = self.clusters[project.removeprefix("project-")]
            api = MemoryTpus(cluster.cloud.tpus, project, name)
            return Port(api, partial(cluster.tpu_api, name))

        def proxies(hosts, port):
            return {key: self._at(ip).has_proxy(ip) for key, ip in hosts.items()}

        def decided(snapshot, *rest):
            reach.note(plan := decide(snapshot, *rest))
            if not snapshot.cluster.resource.is_owner:
                self.clusters[snapshot.cluster.name].plan = plan
            return plan

        yield "rayflex.clients.compute.api.Zone", zone
        yield "rayflex.clients.tpu.TpuZone", tpus
        yield "rayflex.clients.redis.examine", lambda address, _: self._at(address.host).redis()
        yield "rayflex.platforms.compute.endpoint_groups.probe_proxies", proxies
        for platform in ("compute", "kuberay"):
            yield f"rayflex.platforms.{platform}.site.connect", lambda at, _: self._at(at).gcs
            yield f"rayflex.platforms.{platform}.site.serve_setup", lambda *_: None
        yield f"{reconcile.__name__}.decide", decided
        yield "rayflex.platforms.kuberay.sites.read_ray_cluster", _remembered(read_ray_cluster)
        yield "rayflex.rules.scaling.demand.solve", _remembered(solve)
        if not self.keeps_journal:  # which is read afterwards
            yield "rayflex.backends.documents.zlib", UNCOMPRESSED
        yield "rayflex.backends.sqlite.store.unpack", lru_cache(8)(unpack)  # the enrolments
        yield "rayflex.platforms.compute.site.cluster_in_force", _remembered(cluster_in_force)
        yield f"{reconcile.__name__}.log_round", lambda *_: None

    def _store_call(self, name, method, *arguments, **options):
        if not self.hazards or name == "journal":  # a history is the same with or without one
            return method(*arguments, **options)
        do = partial(method, *arguments, **options)
        return self.call(do, is_write=name in STORE_WRITES, refusal=Unavailable("the store is out"))

    def _api_call(self, name, method, *arguments, **options):
        namespace = arguments[name == "call"].partition("/namespaces/")[2].partition("/")[0]
        on_kuberay = (c for c in self.clusters.values() if isinstance(c, OnKubeRay))
        cluster = self.clusters.get(namespace) or next(on_kuberay)
        return cluster.kubernetes(name, method, *arguments, **options)

    def _changed(self, resource, verb, metadata):
        if cluster := self.clusters.get(metadata.get("namespace")):
            cluster.changed(resource, verb, metadata)

    # Time

    def run(self, seconds):
        for _ in range(seconds // TICK):
            self._advance(TICK)

    def _advance(self, seconds):
        is_sweep_due = (self.now + seconds) // 60 > self.now // 60
        self.now += seconds
        due = [step for at, step in self.later if at <= self.now]
        self.later = [each for each in self.later if each[0] > self.now]
        for step in due:
            self.stirred = self.now
            step()
        for cluster in self.clusters.values():
            cluster.move()
        if is_sweep_due:
            self._deliver("sweep", [])
        if self.hazards:
            while due := self.bus.take(self.now):
                for target, event in due:
                    self._deliver(target, [event])
        else:
            self._deliver_together()

    def _deliver_together(self):
        """Events that are due together share a reconcile, as they do behind a lease.

        A probe has something to find only if no reconcile comes anyway, and Ray has changed.
        """
        due = self.bus.take(self.now + 1)
        probes = [event for target, event in due if target == "probe_gcs"]
        others = [event for target, event in due if target != "probe_gcs"]
        if self.is_ray_still or (others and len(self.clusters) == 1):
            for event in {event["subject"]: event for event in probes}.values():
                self.bus.put("probe_gcs", event)
        elif probes:
            self.is_ray_still = True
            self._deliver("probe_gcs", probes)
            others += (event for _, event in self.bus.take(self.now))
        if others:
            self._deliver("recheck", others)

    def _deliver(self, target, events):
        if not self._call(target, events):
            for event in events:
                self.bus.put(target, event, self.now + 2 * TICK)

    def _call(self, target, events):
        self.calls += 1
        if self.calls > MOST_CALLS:
            raise Broken("the functions are called without end")
        skew = self.rng.uniform(-3, 3) if self.chance("clock skew") else 0
        settings = {name: len(cluster.settings) for name, cluster in self.clusters.items()}
        self.deliveries.append(Delivery(self.now, skew, settings))
        try:
            if target == "sweep":
                return sweep.sweep_clusters(self.services)[1] < 300
            handle = probe.probe if target == "probe_gcs" else delivery.reconcile
            body = msgspec.json.encode([msgspec.Raw(e) if type(e) is bytes else e for e in events])
            return delivery.deliver(self.services, [], body, handle)[1] < 300
        except Crash:
            return False
        finally:
            self.deliveries.pop()

    def _stride(self, patience):
        """The longer nothing has stirred, the longer the functions sleep: their timers run late."""
        if self.hazards:
            return TICK
        coming = [*(at for at, _ in self.later), *(c.next_move() for c in self.clusters.values())]
        seconds = min(self.now - self.stirred, patience, min(coming) - self.now)
        return max(TICK, seconds // TICK * TICK)

    def live(self):
        with ExitStack() as stack:
            for target, value in self._outside():
                stack.enter_context(mock.patch(target, value))
            for spec in self.history.clusters:
                self.clusters[spec.name] = PLATFORMS[spec.platform](self, spec)
                self.clusters[spec.name].begin()
            for step in self.history.steps:
                self.after(step.at, partial(self.clusters[step.cluster].take, step))
            oracles = [Oracle(cluster) for cluster in self.clusters.values()]
            self._deliver("sweep", [])
            while self.later or not all(oracle.is_content for oracle in oracles):
                self._advance(self._stride(min(oracle.patience for oracle in oracles)))
                for oracle in oracles:
                    oracle.judge(LONGEST)
                    check_growth(oracle.cluster)
