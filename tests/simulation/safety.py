"""What no write may do, checked against the world as it really is."""

import math

from rayflex.model.gcs import Launches
from rayflex.model.status import Cause
from tests.support.world import START

MOST_LAUNCHES, WITHIN = 14, 1800  # of one pool, while nothing new happens


class Broken(BaseException):
    """A promise was broken. No handler in Rayflex may swallow this."""


class Safety:
    def __init__(self):
        self.noticed, self.suspected, self._launched_at = set(), {}, {}
        self.by_hand, self.protected = set(), set()
        self.moved = {}  # when each was drained

    def promise(self, holds, what):
        if not holds:
            raise Broken(f"at {self.now - START:.0f} s, in {self.name}: {what}")

    @property
    def delivery(self):
        return self.world.deliveries[-1]

    def _may_have_read(self):
        """A call that is under way may have read the settings before or after a change."""
        return self.settings[self.delivery.settings[self.name] - 1 :]

    def wrote(self):
        self.written_at = self.world.stirred = self.now

    def check_mode(self, what, *allowed):
        self.wrote()
        modes = {mode for mode, *_ in self._may_have_read()}
        self.promise(modes & set(allowed), f"{what} in {modes}")

    def seems_to_run(self, worker):
        return worker.holds_slot

    def _is_over(self, name):
        held = list(filter(self.seems_to_run, self.workers()))
        most = min(groups[name].most for _, groups, *_ in self._may_have_read())
        is_over = sum(worker.group == name for worker in held) > most * self.groups[name].hosts
        return is_over or len(held) > self.most or self.now < self.world.calm_from

    def check_gcs_write(self, name, subject):
        if name == "report" and subject.launches == Launches():  # clears an earlier one
            self.check_mode(name, "manage", "assist", "observe")
        elif name in ("drain", "unregister"):
            self.check_mode(name, "manage", "assist")
        else:
            self.check_mode(name, "manage")
        if name == "drain_idle":
            self._check_idle_drain(subject)
        elif name == "drain" and not subject.deadline and subject.machine.name in self.by_hand:
            return
        elif name == "drain" and not subject.deadline:
            self.check_mode("a drain with no deadline", "manage")
            replica = {w.name for w in self.workers() if w.replica == subject.machine.replica != ""}
            is_due = replica & self.noticed or self._is_over(subject.machine.group)
            self.promise(is_due, "a drain within the maximum")
        elif name == "drain" and subject.is_move:
            self.check_mode("a move", "manage")
            self.promise("movable" in self.features, "work was moved that may not be")
            self.moved.setdefault(subject.machine.name, self.now)
            lately = [at for at in self.moved.values() if self.now < at + 3000]
            self.promise(len(lately) <= 12, "the budget for moves was passed")
        elif name == "drain" and subject.machine.ends:
            is_near = self.now >= subject.machine.ends - self.policy["join_timeout"] / 2 - 600
            self.promise(
                is_near or subject.machine.name in self.noticed, "a drain long before its end"
            )
        elif name == "drain":
            self.promise(subject.machine.name in self.noticed, "a drain without a true notice")

    def is_moved(self, name):
        """Its work has had its time to move, less a slow call's."""
        return self.now >= self.moved.get(name, math.inf) + 150

    def is_of_a_broken_slice(self, name):
        workers = self.workers() if "slices" in self.features else []
        return any(
            sum(h.is_in_ray and h.holds_slot for h in workers if h.replica == w.replica)
            < self.groups[w.group].hosts
            for w in workers
            if w.name == name and w.replica and w.group in self.groups
        )

    def _check_idle_drain(self, node):
        workers = self.workers()
        for worker in (w for w in workers if w.is_in_ray and w.raylet.id == node):
            fellows = [w for w in workers if w.replica == worker.replica != ""]
            starts = sum(raylet.vm is worker.raylet.vm for raylet in self.ray.raylets)
            is_early = self.now + 5 < worker.raylet.idle_since + self.policy["idle_timeout"]
            has_worked = worker.raylet.idle_since > worker.raylet.started + 20
            is_sound = all(w.is_in_ray for w in fellows) and starts < 3
            is_early &= not ("spot" in self.features and worker.is_dear)  # it only bridged a gap
            if is_early and has_worked and is_sound and not self._is_over(worker.group):
                self.promise(False, f"{worker.name} had worked, and went before its idle timeout")

    def check_launch(self, name, count, are_dear, pool=""):
        """A call that was overtaken may come after a later one's, made under another maximum."""
        settings = self.settings if self.delivery.was_overtaken else self._may_have_read()
        most = max(groups[name].most for _, groups, *_ in settings) * self.groups[name].hosts
        self.check_mode("launch", "manage")
        self.promise(self.name in self.delivery.heard, "a launch although GCS had not answered")
        self.promise(count <= most, f"{count} workers of {name}, over the maximum of {most}")
        cap = max(cap or math.inf for *_, cap, _ in settings)
        spent = min(sum(map(prices.get, are_dear)) for *_, prices in settings)
        self.promise(spent <= cap, "the spend cap was passed")
        self.launches[name, pool] += 1
        times = [*self._launched_at.get((name, pool), ()), self.now][-self.launches[name, pool] :]
        self._launched_at[name, pool] = times = [at for at in times if self.now < at + WITHIN]
        is_calm = times[0] > self.world.calm_from
        # A failed set-up shows only after a minute or two, so each try may be several launches.
        most = MOST_LAUNCHES * (2 if self.has("broken set-up") else 1)
        most = max(most, WITHIN / 60 + 5) if "spot" in self.features else most  # once a minute
        self.promise(len(times) <= most or not is_calm, f"launches of {name} have no brake")

    def check_removal(self, name, raylets):
        """Of a machine that runs. A node that joins between look and call cannot be seen."""
        current = self.delivery
        self.check_mode("remove", "manage")
        is_kept = name in self.protected and not current.was_overtaken
        self.promise(not is_kept, f"{name} was removed, although it is protected")
        seen = [r for r in raylets if not (current.was_overtaken and r.started >= current.began)]
        working = [r for r in seen if not r.death and r.silent_since is None]
        working = [] if self.is_moved(name) or self.is_of_a_broken_slice(name) else working
        has_head = self.ray.head_runs and not self._has_not_come_back()
        self.promise(not (working and has_head), f"{name} was removed without a drain")
        return bool(seen) and seen[-1].death == "crashed" and self.ray.head_runs

    def _has_not_come_back(self):
        """Nothing listens for GCS on a head that Rayflex started, a whole set-up later."""
        is_down = self.ray.fault and self.ray.fault.cause == Cause.GCS_DOWN
        started = max(self.restarts.values(), default=math.inf)
        return is_down and self.now >= started + self.policy["join_timeout"]

    def check_restart(self, boot, *modes):
        self.check_mode("a head's restart", *modes)
        self.restarts.setdefault(boot, self.now)
        lately = [at for at in self.restarts.values() if self.now - 600 < at > self.ledger_lost_at]
        self.promise(len(lately) <= 3, "the head's restarts have no brake")

    def may_restart_head(self):
        """It is owed a restart only while tries are surely left."""
        return len(self.restarts) < 3

    def check_budget(self, name):
        """A call may come a lease after its decision, so only a sudden burst is sure to be one."""
        self.suspected.setdefault(name, self.now)
        burst = [at for at in self.suspected.values() if at == self.now]
        self.promise(len(burst) <= self.policy["removal_budget"], "the removal budget was passed")
