"""What can happen to a cluster on either platform."""

from dataclasses import dataclass
from functools import cache, partial

from msgspec.structs import replace

from rayflex.controller.pause import set_pause
from rayflex.model import signals
from rayflex.model.control import Pause
from rayflex.model.signals import DRAIN, PROTECT, UNPROTECT, Asked
from tests.simulation.hazards import TICK
from tests.simulation.history import NEVER, SHAPES
from tests.simulation.stored import store_as_released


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


class Steps:
    @classmethod
    @cache
    def steps(cls):
        kinds = (getattr(cls, name) for name in dir(cls))
        return {kind.name: kind for kind in kinds if isinstance(kind, Kind)}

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
