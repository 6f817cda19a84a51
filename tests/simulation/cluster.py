"""A simulated cluster on either platform, and the steps that can happen to any."""

import math
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial

from msgspec.structs import replace

from rayflex.controller.pause import set_pause
from rayflex.model import signals
from rayflex.model.accounting.work import Holder, WorkKind
from rayflex.model.actions import Outcome, Result
from rayflex.model.control import Pause
from rayflex.model.redis import Login, Reach, Redis
from rayflex.model.signals import DRAIN, PROTECT, UNPROTECT, Asked
from rayflex.model.status import Cause, Unknown
from tests.simulation.hazards import TICK, Port
from tests.simulation.history import NEVER, SHAPES
from tests.simulation.safety import Safety
from tests.simulation.stored import store_as_released
from tests.support.simulated_ray import HEALTH_CHECK, SimulatedRay

GCS_WRITES = ("drain", "drain_idle", "unregister", "report")
SAVING = 20
OUTAGES = (Cause.GCS_DOWN, Cause.GCS_UNREACHABLE)


@dataclass(frozen=True)
class Kind:
    name: str
    do: object
    lasting: bool  # then it is among `faults` while it lasts, and `do` may return its undoing
    weight: float
    needs: str | None  # a feature


def step(*, lasting=False, weight=1, needs=None):
    return lambda do: Kind(do.__name__.replace("_", " "), do, lasting, weight, needs)


def fault(name, *, weight=1, needs=None):
    """A step that does nothing but last."""
    return Kind(name, lambda cluster, step: None, True, weight, needs)


class Job(dict):
    """What one actor or bundle needs. No two are equal."""

    __eq__, __hash__ = object.__eq__, object.__hash__
    is_deadly = False


class NamingRay(SimulatedRay):
    def _node(self, raylet):
        holders = (Holder(WorkKind.ACTOR, "j", "a"),) * bool(raylet.actors)
        names = {"holders": holders, "jobs": ("j",) * len(holders), "actors": len(raylet.actors)}
        return replace(super()._node(raylet), **names)


@dataclass
class Worker:
    """A VM or a pod as it really is."""

    name: str
    group: str
    state: str  # queued (a pod), requested (a VM), running, suspended, stopping or stopped
    raylet: object  # its last, if it has had one
    handle: object
    zone: str = ""
    replica: str = ""
    is_dear: bool = False  # on-demand, the only market that is worth leaving
    ends: float = math.inf

    @property
    def is_in_ray(self):
        return bool(self.raylet) and not self.raylet.death and self.raylet.silent_since is None

    @property
    def holds_slot(self):
        return self.state not in ("stopping", "stopped")


class Cluster(Safety):
    """A subclass is a platform."""

    KEEPS_MINIMUMS = False  # by itself, so that they may be made at any moment
    FEATURES = {
        "route": 0.2,
        "redis": 0.2,
        "spend cap": 0.2,
        "small budget": 0.5,
        "short set-up": 0.6,
        "long idle": 0.25,
        "lasts hours": 0.05,
        "spot": 0.25,
        "spare": 0.12,
        "movable": 0.3,
        "slow shutdown": 0.4,
        "firewall": 0.2,
        "released": 0.6,  # where it has nothing that the last release lacked
    }

    def __init__(self, world, spec):
        super().__init__()
        self.world, self.name, self.features = world, spec.name, spec.features
        self.groups, self.mode = {group.name: group for group in spec.groups}, spec.mode
        self.most = math.inf
        self.cap = 6 if "spend cap" in self.features else None
        self.prices = {False: 1, True: 2}  # by whether a machine is dear
        self.policy = {
            "idle_timeout": 300 if "long idle" in self.features else 60,
            "join_timeout": 400 if "short set-up" in self.features else 1200,
            "removal_budget": 2 if "small budget" in self.features else 5,
        } | ({"spend_cap": self.cap} if self.cap else {})
        chosen = {"spot": True, "spare": 1, "movable": "all"}
        self.policy |= {key: value for key, value in chosen.items() if key in self.features}
        self.ray = NamingRay(lambda: self.now)
        self.ray.hides = self._is_hidden
        self.gcs = nullcontext(Port(self.ray, self._gcs_call))
        self.faults, self.settings, self.plan, self.is_deleted = [], [], None, False
        self.last_raylet, self.launches = {}, Counter()
        self.upset_at = self.written_at = self.now
        self.warned, self.losses, self.kills, self.ledger_lost_at = set(), [], 0, 0
        self.troubled_at, self._seen, self.job_failed_at = {}, None, None
        self.hung, self.restarts, self.has_dropped_a_pool = None, {}, False
        self._remember_settings()
        if "lasts hours" in self.features:
            world.after(5000, tuple)

    @classmethod
    @cache
    def steps(cls):
        kinds = (getattr(cls, name) for name in dir(cls))
        return {kind.name: kind for kind in kinds if isinstance(kind, Kind)}

    @property
    def now(self):
        return self.world.now

    @property
    def subnet(self):
        return f"10.{self.name[1:]}"

    def _is_hidden(self, raylet):
        """The workers of one group, or of all."""
        is_all = "slow shutdown" not in self.features
        return "firewall" in self.features and (is_all or raylet.total == SHAPES["cpu"])

    def shut_down(self, machine):
        """Its VM has begun to stop. It may go on saving its work for 20 s."""
        halt = partial(self.ray.halt, machine, silently=True)
        if "slow shutdown" in self.features and machine.labels["ray-node-type"] != "head":
            self.world.after(SAVING, halt)
        else:
            halt()

    def has(self, what, group=None):
        return [s for s in self.faults if s.what == what and group in (None, s.group)]

    def upset(self, *groups):
        """Every wait starts again. A trouble may also have earned these groups a back-off."""
        self.upset_at = self.world.stirred = self.now
        self.world.is_ray_still = False
        self.troubled_at |= dict.fromkeys(groups, self.now)
        self.launches.clear()
        self.kills = 0

    def take(self, step):
        if step.what == "storm":
            return self.world.storm(step.lasts)
        kind = self.steps()[step.what]
        if self.is_deleted or step.group not in self.groups:
            return None
        is_fault = kind.lasting and kind.name not in ("work", "gang", "mixed gang", "small actors")

        def end():
            if undo and self.is_deleted and kind.name != "pause":
                return  # nobody undoes anything in a cluster that has gone
            if is_fault:
                self.faults.remove(step)
            if undo:
                undo()
            self._after_a_step()

        self.faults += [step] * is_fault
        undo = kind.do(self, step)
        self._after_a_step()
        return kind.lasting and step.lasts != NEVER and self.world.after(step.lasts, end)

    def _after_a_step(self):
        outages = [OUTAGES[s.n % 2] for s in self.has("gcs outage")]
        outages += [Cause.GCS_STALLED] * len(self.has("redis outage"))
        self.ray.fault = Unknown("refused", outages[0]) if outages else None
        self._remember_settings()
        self.follow_faults()
        self.upset()

    @property
    def mode_in_force(self):
        if self.has("pause") or self.has("unenrolled"):
            return None
        return "assist" if self.mode == "manage" and self.is_refused_manage else self.mode

    def _remember_settings(self):
        self.settings.append((self.mode_in_force, dict(self.groups), self.cap, self.prices))

    def move(self):
        self.platform_moves()
        for raylet in self.ray.alive:
            if any(job.is_deadly for job in raylet.actors) and raylet.silent_since is None:
                self.ray.die(raylet, "crashed")
                self.kills += 1
        if not self.ray.fault and self.ray.head_runs:
            self.ray.tick()
        seen = [(r.id, r.death, len(r.actors)) for r in self.ray.raylets]
        if seen != self._seen:
            self._seen, self.world.stirred, self.world.is_ray_still = seen, self.now, False

    def next_move(self):
        silences = (r.silent_since for r in self.ray.alive if r.silent_since is not None)
        checks = (at + HEALTH_CHECK for at in silences if at + HEALTH_CHECK > self.now)
        return min([self.cloud.next_step, *checks])

    def start_raylet(self, machine, instance, total):
        self.ray.start(machine, instance, total)
        self.last_raylet[machine.name] = self.ray.raylets[-1]

    def start_head(self, machine, instance):
        """Without Redis it knows none of the old nodes. Their work is asked for again."""
        others = (r for r in self.ray.alive if r.is_head and r.vm is not machine)
        self.promise(all(r.silent_since and r is not self.hung for r in others), "two GCS run")
        for raylet in self.ray.alive:
            if raylet.is_head or "redis" not in self.features:
                self.ray.die(raylet, "restarted" if raylet.is_head else "cut off")
        if "redis" not in self.features:
            self.ray.raylets = []
        self.ray.report_version = 0
        self.start_raylet(machine, instance, {})

    def has_spot(self, name):
        return False

    def count_heads(self):
        return 1

    def has_proxy(self, ip):
        return any(r.vm.ip == ip and r.silent_since is None for r in self.ray.alive)

    def redis(self):
        if self.has("redis outage"):
            return Redis(Reach.HANGS)
        used = self.hung.silent_since if self.hung and not self.hung.death else self.now
        return Redis(Reach.ANSWERS, False, "", Login.FINE, shards=1, has_state=True, last_used=used)

    def _gcs_call(self, name, method, *arguments, **options):
        def do():
            if name in GCS_WRITES:
                if self.ray.fault or not self.ray.head_runs:
                    return failure
                self.check_gcs_write(name, arguments[0])
                node = getattr(arguments[0], "node", arguments[0])
                if name != "report" and all(raylet.id != node for raylet in self.ray.raylets):
                    return Outcome(Result.DONE)  # as for any node that GCS does not know
            result = method(*arguments, **options)
            if not isinstance(result, Unknown) and name != "ask_raylets":
                self.world.deliveries[-1].heard.add(self.name)
            self.promise(not self.ray.harm, self.ray.harm)
            return result

        is_write = name in GCS_WRITES
        failure = Outcome(Result.UNSURE) if is_write else Unknown("late", Cause.GCS_UNREACHABLE)
        if name == "ask_raylets":  # our own network fails for all of them at once
            failure = dict.fromkeys(arguments[0], False)
        return self.world.call(do, is_write=is_write, refusal=failure, lost=failure)

    def warn(self, name, seconds):
        """A notice is owed a drain only while it is fresh, and only if Rayflex was listening."""
        self.noticed.add(name)
        if self.now >= self.world.calm_from and not self.faults and self.mode != "observe":
            self.warned.add(name)
            self.world.after(seconds, partial(self.warned.discard, name))

    def expect_loss(self, raylet, vm, was_seen):
        """Ray must be told, unless Rayflex has never seen that VM and so cannot know."""
        records = self.plan.ledger.records.values() if self.plan else ()
        if any(record.name == raylet.vm.name and was_seen(record) for record in records):
            self.losses.append((raylet, vm))

    def some_workers(self, step):
        """Those of its group first."""
        running = (worker for worker in self.workers() if worker.state == "running")
        chosen = sorted(running, key=lambda worker: worker.group != step.group)[: step.n]
        self.upset(*(worker.group for worker in chosen))
        return chosen

    # Work

    def _ends(self, jobs):
        for holder in (self.ray.pending, *(raylet.actors for raylet in self.ray.raylets)):
            holder[:] = [job for job in holder if job not in jobs]
        self.ray.gangs[:] = [gang for gang in self.ray.gangs if gang is not jobs]

    @step(lasting=True, weight=0)
    def work(self, step):
        self.ray.pending += (jobs := [Job(SHAPES[step.group]) for _ in range(step.n)])
        return partial(self._ends, jobs)

    @step(lasting=True, weight=0)
    def gang(self, step):
        """The largest may be more than the group allows."""
        group = self.groups[step.group]
        size = 6 if step.n == 5 else min(step.n + 2, max(2, group.most * group.hosts))
        self.ray.gangs.append(jobs := [Job(SHAPES[step.group]) for _ in range(size)])
        return partial(self._ends, jobs)

    @step(lasting=True, weight=0)
    def mixed_gang(self, step):
        self.ray.gangs.append(jobs := [Job(SHAPES[name]) for name in sorted(self.groups)])
        return partial(self._ends, jobs)

    @step(lasting=True, weight=0.7)
    def deadly_work(self, step):
        self.ray.pending.append(job := Job(SHAPES[step.group]))
        job.is_deadly = True
        return partial(self._ends, [job])

    @step(lasting=True, weight=0.4)
    def small_actors(self, step):
        """They outlast the other work, and keep its machines from idling."""
        if step.group == "gpu":  # it gets a GPU's machine, and then claims nothing of it
            self.world.after(60, (jobs := [Job(SHAPES["gpu"])])[0].clear)
        else:
            jobs = [Job({"CPU": 0.25}) for _ in range(step.n)]
        self.ray.pending += jobs
        self.world.after(4500, tuple)
        return partial(self._ends, jobs)

    # Ray

    gcs_outage = fault("gcs outage")
    redis_outage = fault("redis outage", weight=5, needs="redis")

    @step(weight=3)
    def preemption(self, step):
        for worker in self.some_workers(step):
            self.preempt(worker, step.at // TICK)

    @step()
    def raylet_crash(self, step):
        for worker in self.some_workers(step):
            if worker.is_in_ray:
                self.ray.die(worker.raylet, "crashed")

    @step(weight=2.5)
    def ray_restart(self, step):
        for head in (r for r in self.ray.alive if r.is_head and r.silent_since is None):
            self.start_head(head.vm, head.instance)
            self.upset(*self.groups)

    # The user

    @step()
    def new_maximum(self, step):
        group = self.groups[step.group]
        self.groups[step.group] = replace(group, most=max(group.least, step.n))
        self.configure()

    @step(weight=3, needs="spend cap")
    def new_cap(self, step):
        self.cap = self.policy["spend_cap"] = step.n
        self.configure()

    @step(weight=4, needs="spend cap")
    def new_price(self, step):
        """Spot may come to cost more than on-demand. A dropped pool would keep its last price."""
        if not self.has_dropped_a_pool:
            self.prices = self.prices | {
                step.at // TICK % 3 == 0: (0.5, 1, 1.5, 2.5, 7)[step.n - 1]
            }
            self.follow_prices()

    def follow_prices(self):
        self.configure()

    @step()
    def new_mode(self, step):
        self.mode = ("manage", "assist", "observe")[step.n % 3]
        self.configure()

    def _ask(self, wish, worker):
        """Only of a worker that `rayflex status` lists."""
        records = self.plan.ledger.records.items() if self.plan else ()
        for id in (id for id, record in records if record.name == worker.name):
            asked = signals.Signal(
                signals.Kind.CLUSTER_CHANGED, "", time=self.now, asked=Asked("u", "", wish, id)
            )
            self.world.store.record(self.key, [asked])
            return True
        return False

    @step(weight=0.5)
    def drained_by_hand(self, step):
        for worker in self.some_workers(replace(step, n=1)):
            if self._ask(DRAIN, worker):
                self.by_hand |= {w.name for w in self.replica_of(worker)}
                self.after_a_drain(worker)

    def after_a_drain(self, worker):
        pass

    @step(lasting=True, weight=0.5)
    def protection(self, step):
        def undo():
            for worker in kept:
                self._ask(UNPROTECT, worker)
            self.protected -= names

        free = (w for w in self.some_workers(replace(step, n=1)) if w.name not in self.protected)
        kept = [worker for worker in free if self._ask(PROTECT, worker)]
        self.protected |= (names := {w.name for each in kept for w in self.replica_of(each)})
        return undo

    def replica_of(self, worker):
        return [
            w for w in self.workers() if w.name == worker.name or w.replica == worker.replica != ""
        ]

    @step(lasting=True)
    def pause(self, step):
        def switch():
            pause = Pause(1, self.now, "", "") if self.has("pause") else None
            set_pause(self.world.store, self.key, pause)

        switch()
        return switch

    @step(lasting=True)
    def handed_back(self, step):
        """To Ray's autoscaler, which here does nothing."""
        self.configure()
        return self.configure

    @step(weight=0.5)
    def deletion(self, step):
        self.is_deleted = True
        self.delete_cluster()

    @step(weight=0.5)
    def damaged_ledger(self, step):
        self.plan, self.losses, self.ledger_lost_at = None, [], self.now
        self.protected.clear()
        with self.world.database.writing() as db:
            db.execute("UPDATE ledgers SET document = x'00' WHERE cluster = ?", (self.key,))
        self.upset(*self.groups)

    @step(weight=5, needs="released")
    def upgrade(self, step):
        """What is stored has only what the last release would have written."""
        store_as_released(self.world.database, self.key)
        self.plan = self.plan and replace(self.plan, ledger=self.world.store.ledger(self.key))
        self.protected.clear()
        self.restarts.clear()
        self.losses.clear()
