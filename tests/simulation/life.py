"""One seeded life of one cluster: the real delivery, round, rules, adapters and SQLite store."""

import random
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from rayflex.backends.sqlite.database import Database
from rayflex.backends.sqlite.queue import SqliteQueue
from rayflex.backends.sqlite.store import SqliteStore
from rayflex.controller import delivery, probe, sweep
from rayflex.model.events import OUTPUT
from rayflex.ports import Services
from rayflex.sandbox.compute.vm_events import pushed
from tests.simulation.hazards import HAZARDS, TICK, Hazards, Port
from tests.simulation.mishaps import Mishaps
from tests.simulation.promises import Promises
from tests.support.simulated_ray import SimulatedRay
from tests.support.world import START, Crash

STORMY, LONGEST_RECOVERY, QUIET = 120, 2400, 70


@dataclass
class Delivery:
    """What was so when one function call began, and what it has met since."""

    began: float
    skew: float
    modes: set
    most: int  # the highest maximum that it can have read
    gcs_answered: bool = False
    was_overtaken: bool = False


class Memory(Database):
    def __init__(self):
        super().__init__(Path(":memory:"))
        self._connection = self._connect()


class Life(Hazards, Mishaps, Promises):
    """A subclass is a platform."""

    key = ""

    def __init__(self, seed, *, journal=False):
        self.rng, self.now, self.exits = random.Random(seed), START, ExitStack()
        self.keeps_journal = journal
        self.hazards, self.deliveries, self.cluster_writes = {}, [], []
        self.mode = self.rng.choice(["manage"] * 4 + ["assist", "observe"])
        self.least, self.most = self.rng.choice([0, 0, 1, 2]), self.rng.randint(2, 6)
        self.highest, self.paused, self.deleted = self.most, False, False
        self.noticed, self.suspected, self.later = set(), {}, []
        database = Memory()
        self.store, self.queue = SqliteStore(database), SqliteQueue(database)
        self.ray = SimulatedRay(lambda: self.now)
        self.gcs = nullcontext(Port(self.ray, self._gcs_call))
        store, queue = Port(self.store, self._store_call), Port(self.queue, self._store_call)
        self.services = Services(store, queue, queue, [], self.clock, 15, 30, journal_seconds=1e6)

    def patch(self, target, value):
        self.exits.enter_context(mock.patch(target, value))

    def clock(self):
        return self.now + (self.deliveries[-1].skew if self.deliveries else 0)

    def emit(self, target, event):
        for _ in range(0 if self.chance("event lost") else 1 + self.chance("event repeated")):
            delay = self.rng.randrange(90) if self.chance("event late") else 0
            self.queue.put(target, pushed(event), due=self.now + delay)

    def after(self, seconds, step):
        self.later.append((self.now + seconds, step))

    def run(self, seconds):
        end = self.now + seconds
        while self.now < end:
            self.now += TICK
            due, self.later = (
                [s for s in self.later if s[0] <= self.now],
                [s for s in self.later if s[0] > self.now],
            )
            for _, step in due:
                step()
            self.world_moves()
            self.ray.tick()
            if self.now % 60 == 0:
                self.queue.put("sweep", {})
            while message := self.queue.claim(self.now):
                is_done = message.target == OUTPUT or self._deliver(message)
                self.queue.finish(message, self.now, acknowledged=is_done)

    def _deliver(self, message):
        skew = self.rng.uniform(-3, 3) if self.chance("clock skew") else 0
        self.deliveries.append(
            Delivery(self.now, skew, set() if self.paused else {self.mode}, self.most)
        )
        try:
            if message.target == "sweep":
                return sweep.sweep_clusters(self.services)[1] < 300
            handle = probe.probe if message.target == "probe_gcs" else delivery.reconcile
            return delivery.deliver(self.services, [], message.body, handle)[1] < 300
        except Crash:
            return False
        finally:
            self.deliveries.pop()

    def live(self):
        with self.exits:
            self.begin()
            self.queue.put("sweep", {})
            self.more_work()
            self.run(21)
            self.hazards = {name: p for name, p in HAZARDS.items() if self.rng.random() < 0.5}
            common = [
                self.more_work,
                self.more_work,
                self.less_work,
                self.less_work,
                self.preemption,
            ]
            rare = [
                self.mass_preemption,
                self.gcs_restart,
                self.user_edit,
                self.user_pause,
                self.user_delete,
                *self.mishaps(),
            ]
            happenings = common + self.rng.sample(rare, 4)
            for at in range(0, STORMY, 9):
                self.after(at, lambda: self.deleted or self.rng.choice(happenings)())
            self.run(STORMY)
            self.hazards = {}
            self.run(max([0, *(at - self.now for at, _ in self.later)]))
            self.faults_end()
            self._converge()
            self._last_loss()

    def _last_loss(self):
        """Health checks and sweeps heal everything in the end. With no hazard, it is sooner."""
        working = [raylet for raylet in self.ray.alive if raylet.actors]
        if self.deleted or self.mode == "observe" or not working:
            return
        self.cloud.stop_time = TICK
        self.lose(working[0])
        self.run(TICK)
        self.promise(working[0].draining or not self.has_notices, "a notice brought no drain")
        self.run(4 * TICK)
        self.promise(working[0].death.startswith("Rayflex"), "a lost node was not unregistered")

    def _converge(self):
        deadline, quiet_since = self.now + LONGEST_RECOVERY, self.now
        while self.now < quiet_since + QUIET:
            self.cluster_writes.clear()
            self.run(15)
            if amiss := self.cluster_writes or self.amiss():
                quiet_since = self.now
            self.promise(self.now < deadline, f"it does not converge: {amiss}")
