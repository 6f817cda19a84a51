"""A simulated cluster on either platform."""

import math
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from rayflex.model.accounting.work import Holder, WorkKind
from rayflex.model.actions import Outcome, Result
from rayflex.model.redis import Login, Reach, Redis
from rayflex.model.status import Cause, Unknown
from tests.simulation.hazards import Port
from tests.simulation.history import SHAPES
from tests.simulation.safety import Safety
from tests.simulation.steps import Steps
from tests.support.simulated_ray import HEALTH_CHECK, SimulatedRay

GCS_WRITES = ("drain", "drain_idle", "unregister", "report")
SAVING = 20
OUTAGES = (Cause.GCS_DOWN, Cause.GCS_UNREACHABLE)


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


class Cluster(Safety, Steps):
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
        self.upset_at = self.written_at = self.shut_down_at = self.now
        self.warned, self.losses, self.kills, self.ledger_lost_at = set(), [], 0, 0
        self.troubled_at, self._seen, self.job_failed_at = {}, None, None
        self.hung, self.restarts, self.has_dropped_a_pool = None, {}, False
        self._remember_settings()
        if "lasts hours" in self.features:
            world.after(5000, tuple)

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
        self.shut_down_at = self.now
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
