"""What must not last, and for how long it may. This file imports nothing of Rayflex.

Each check looks at the world as it really is, and yields complaints with their time limits. A
complaint's clock starts again at each step of the history, and stands still during a storm.
"""

import math
from collections import Counter
from types import SimpleNamespace

from tests.simulation.history import SHAPES

AT_ONCE = 20  # for what an event tells
SOON = 300  # a few sweeps, and a machine's start
BACK_OFF = WINDOW = 600  # the longest back-off; and the window of the removal budget
DEAD_NODE = 120
GCS_WAIT = 600  # for which workers wait for a head, under fault tolerance
MOVE_GRACE = 300  # for which a successor waits
QUIET = 100
LAST_MINUTE = 60
TRIAL = 1900  # a fault that never heals is watched for this long


def fits(job, group):
    return all(SHAPES[group].get(name, 0) >= amount for name, amount in job.items())


class Oracle:
    def __init__(self, cluster):
        self.cluster, self.opened, self.limits, self.ever = cluster, {}, {}, {}
        self.patience, self.is_content, self.was_told = 0, False, False
        self.set_up = cluster.policy["join_timeout"]
        # A set-up runs out, its machine waits for the budget, and its group for a back-off.
        self.slow = self.set_up + WINDOW + BACK_OFF + SOON

    def judge(self, longest):
        c = self.cluster
        self.workers = c.workers()
        # What is in a zone that cannot be listed counts as it was last seen, even if it has gone.
        self.ever |= {w.name: w for w in self.workers if w.holds_slot}
        on_record = {each.name: each for each in c.plan.ledger.records.values()} if c.plan else {}
        for name, each in on_record.items():  # it may have come and gone within one stalled call
            if name not in self.ever and each.stage == "unsure" and each.role == "worker":
                self.ever[name] = SimpleNamespace(group=each.group, zone=each.zone, is_dear=False)
        unread = {n: w for n in on_record if (w := self.ever.get(n)) and not c.is_readable(w.zone)}
        for order in c.plan.ledger.intents if c.plan else ():
            if order.pool and not c.is_readable(order.pool.zone):
                unread |= dict.fromkeys(
                    order.names, SimpleNamespace(group=order.group, is_dear=True)
                )
        self.counted = unread | {w.name: w for w in self.workers if w.holds_slot}
        self.held = Counter(worker.group for worker in self.counted.values())
        if c.now < c.world.calm_from:
            self.patience, c.kills = 60, 0
            c.upset_at, c.troubled_at = c.now, dict.fromkeys(c.groups, c.now)
            return
        self.in_ray = Counter(worker.group for worker in self.workers if worker.is_in_ray)
        self.answers = c.ray.head_runs and not c.ray.fault
        c.troubled_at |= {name: c.now for name in c.groups if c.is_troubled(name)}
        c.troubled_at |= {"gangs": c.now} if c.has("low stock") else {}
        limits = {what: max(n, self.limits.get(what, 0)) for what, n in self._complaints()}
        complaints = self.limits = limits
        self.opened = {what: max(self.opened.get(what, c.now), c.upset_at) for what in complaints}
        for what, limit in complaints.items():
            c.promise(c.now <= self.opened[what] + limit, f"for over {limit} s, {what}")
        self.patience = min((limit / 5 for limit in complaints.values()), default=math.inf)
        # While a fault keeps work waiting Rayflex tries again and again. Otherwise it falls silent.
        waits = c.ray.pending or c.ray.gangs or c.has("deadly work")
        if c.faults and (waits or c.now < c.written_at + BACK_OFF):
            self.patience = min(self.patience, SOON)
            is_over = c.now >= c.upset_at + TRIAL
            self.is_content = is_over and not any(
                at < c.upset_at + TRIAL for at in self.opened.values()
            )
        else:
            self.is_content = not complaints and c.now >= max(c.written_at, c.upset_at) + QUIET
        is_late = c.now > c.upset_at + longest and not c.world.later
        c.promise(
            self.is_content or not is_late, f"it never settles: {[*complaints] or 'it writes'}"
        )

    def _complaints(self):
        c = self.cluster
        yield from self._failed_job()
        if c.is_deleted:
            yield from (
                (f"{what} is left behind", self.slow) for what in {*c.left_behind()} - c.protected
            )
            return
        if c.has("unenrolled"):
            return
        yield from self._false_conditions()
        if c.plan and c.is_readable() and c.may_restart_head():
            yield from ((f"{what}, and is not restarted", SOON) for what in c.dead_heads())
        if not c.is_in_sight():
            return
        if c.mode_in_force == "manage" and not c.ray.head_runs and c.leaves_orphans():
            orphans = (w for w in self.workers if w.state == "running" and self._may_go(w))
            limit = SOON + GCS_WAIT * ("redis" in c.features)
            yield from ((f"{worker.name} runs with no head", limit) for worker in orphans)
        if not (self.answers and c.plan):
            return
        yield from self._untold()
        if c.mode_in_force in ("assist", "manage"):
            yield from self._losses()
            yield from self._route()
        if c.mode_in_force == "manage":
            yield from self._waiting_work()
            yield from self._bills()
            yield from self._spot()
            yield from self._successions()

    # Work that could be served is served

    def _can_have(self, needs):
        """This many more machines of each group, within every limit, in spite of every fault."""
        c = self.cluster
        needs = {name: n + -n % c.groups[name].hosts for name, n in needs.items()}
        spent = sum(
            max(c.prices[w.is_dear], c.highest_price(w.group)) for w in self.counted.values()
        )
        for name, group in c.groups.items() if c.KEEPS_MINIMUMS else ():
            owed = group.least * group.hosts - self.held[name] - needs.get(name, 0)
            spent += max(0, owed) * c.highest_price(name)
        cost = sum(n * c.highest_price(name) for name, n in needs.items())
        is_within = self.held.total() + sum(needs.values()) <= c.most
        return (
            is_within
            and spent + cost <= (c.cap or math.inf)
            and all(
                self.held[name] + n <= c.groups[name].most * c.groups[name].hosts
                and c.supply(name) >= sum(needs.values())
                and not any(fits(SHAPES[s.group], name) for s in c.has("deadly work"))
                for name, n in needs.items()
            )
        )

    def _servable(self):
        """Each wish that could be met, with the groups whose troubles may have held it up."""
        c = self.cluster
        for name, group in c.groups.items():
            if self.in_ray[name] < group.least * group.hosts and self._can_have({name: 1}):
                yield f"the minimum of {name}", [name]
        for shape in {tuple(job.items()) for job in c.ray.pending}:
            groups = [name for name in c.groups if fits(dict(shape), name)]
            if any(self._can_have({name: 1}) for name in groups):
                yield f"work that needs {dict(shape)}", c.groups if c.ray.gangs else groups
        for gang in c.ray.gangs:
            needs = Counter(next(name for name in SHAPES if SHAPES[name] == dict(j)) for j in gang)
            if self._can_have(needs):
                yield f"a gang that needs {dict(needs)}", [*c.groups, "gangs"]

    def _limit(self, groups):
        """Only a trouble of its own groups excuses a long wait."""
        c = self.cluster
        since = min([c.now, *self.opened.values()]) - self.slow
        return self.slow if any(c.troubled_at.get(name, 0) > since for name in groups) else SOON

    def _waiting_work(self):
        for what, groups in self._servable():
            yield f"{what} could be served, and waits", self._limit(groups)

    # Nothing idle, dead or leaked is paid for

    def _replica(self, worker):
        return [w for w in self.workers if w is worker or w.replica == worker.replica != ""]

    def _may_go(self, worker):
        return self.cluster.can_remove(worker) and worker.name not in self.cluster.protected

    def _bills(self):
        c = self.cluster
        outside = sum(w.state == "running" and not w.is_in_ray for w in self.workers)
        seen_in_ray = {record.name for record in c.plan.ledger.records.values() if record.node}
        for_a_gang = 2 * self.set_up + self.slow  # whose other machines may fail three set-ups
        turns = math.ceil(max(outside, len(self.opened)) / c.policy["removal_budget"]) * WINDOW
        inside = [worker for worker, is_inside in c.routed(self.workers) if is_inside]
        for worker in filter(self._may_go, self.workers):
            is_last_endpoint = inside == [worker] and not c.is_readable()  # the head is not seen
            name, group, hosts = worker.name, c.groups[worker.group], self._replica(worker)
            waiting = [*c.ray.pending, *(job for gang in c.ray.gangs for job in gang)]
            is_wanted = any(fits(job, worker.group) for job in waiting)
            is_broken = c.is_of_a_broken_slice(name) and "queued" not in {h.state for h in hosts}
            is_broken &= name not in c.by_hand  # then its work may finish
            if any(host.is_in_ray and host.raylet.actors for host in hosts) and not is_broken:
                continue
            if worker.state == "stopped":
                yield f"{name} is stopped, and stays", SOON
            elif worker.state == "requested":
                yield (
                    f"{name} is requested, and outlasts its wait",
                    c.policy["queue_timeout"] + SOON,
                )
                is_spare = self.held[worker.group] > self._kept(group)
                if is_spare and not (
                    is_wanted or self._ending(worker.group) or "movable" in c.features
                ):
                    yield f"{name} is requested, and no work waits for it", SOON / 2
            elif worker.state == "queued":
                is_spare = self.held[worker.group] > group.least * group.hosts
                if is_spare and not is_wanted:
                    yield f"{name} waits for a node, and no work for it", self.slow
            elif worker.state != "running":
                continue
            elif not all(host.is_in_ray for host in hosts):
                if worker.raylet and worker.raylet.death == "cut off" and name in seen_in_ray:
                    yield f"{name} is of an earlier Ray, and is paid for", DEAD_NODE + SOON
                elif self.held[worker.group] > group.least * group.hosts or "queued" not in {
                    h.state for h in hosts
                }:
                    # As for a single machine, the clock starts again when they have come back.
                    lacks = next(host.name for host in hosts if not host.is_in_ray)
                    limit = max(self.set_up, 600) + turns + SOON
                    yield f"{name} cannot work without {lacks}, and is paid for", limit
            elif self._whole(worker.group) > group.least * group.hosts and not is_last_endpoint:
                kept = c.policy.get("spare", 0) * group.hosts + len(self._ending(worker.group))
                if len(self._idle(worker.group)) <= kept:
                    continue
                limit = c.policy["idle_timeout"] + (
                    for_a_gang if is_wanted or c.ray.gangs else SOON
                )
                is_moving = any(w.name in c.moved and w.is_in_ray for w in self.workers)
                yield f"{name} is idle, and is paid for", limit + MOVE_GRACE * is_moving

    def _kept(self, group):
        """A minimum is kept; and spares, beside it or beside the machines that have work."""
        least, spare = group.least * group.hosts, self.cluster.policy.get("spare", 0) * group.hosts
        busy = self._whole(group.name) - len(self._idle(group.name))
        return max(least, busy) + spare if spare else least

    @property
    def _soon(self):
        return self.cluster.now + self.set_up / 2 + 600

    def _ending(self, name):
        """Those that have work, and end so soon that a successor may have been bought."""
        ending = (w for w in self.workers if w.ends <= self._soon and w.group == name)
        return [worker for worker in ending if worker.is_in_ray and worker.raylet.actors]

    def _successions(self):
        c = self.cluster
        for name in c.groups:
            lasting = (w for w in self.workers if w.ends > self._soon and w.holds_slot)
            others = [worker for worker in lasting if worker.group == name]
            for worker in (w for w in self._ending(name) if c.is_readable(w.zone)):
                left = worker.ends - c.now
                if left < LAST_MINUTE and not worker.raylet.draining:
                    yield f"{worker.name} is about to end, and is not drained", AT_ONCE
                is_tried = c.plan.ledger.backoffs or c.plan.ledger.intents
                is_due = left < 2 * LAST_MINUTE and not is_tried
                if is_due and not others and not c.faults and self._can_have({name: 1}):
                    yield f"{worker.name} is about to end, and has no successor", 1.5 * LAST_MINUTE

    def _idle(self, name):
        own = (w for w in self.workers if w.group == name and self.cluster.is_readable(w.zone))
        return [
            w for w in own if all(h.is_in_ray and not h.raylet.actors for h in self._replica(w))
        ]

    def _spot(self):
        """Spares are kept, and work that may move does not stay on on-demand."""
        c = self.cluster
        if c.ray.pending or c.ray.gangs or c.faults:
            return
        for worker in (w for w in self.workers if w.is_in_ray and w.raylet.actors):
            name = worker.group
            if not self._can_have({name: 1}) or worker.raylet.draining or not self._may_go(worker):
                continue
            if "spare" in c.features and not self._idle(name):
                yield f"{name} could have a spare, and has none", self._limit([name])
            may_move = {"spot", "movable"} <= {*c.features} and not worker.replica
            if worker.is_dear and may_move and c.has_spot(name):
                yield f"{worker.name} could return to spot, and stays", 3600 + self.slow

    def _whole(self, name):
        """The machines of a group that can take work."""
        own = (w for w in self.workers if w.group == name and self.cluster.is_readable(w.zone))
        return sum(
            all(h.is_in_ray and not h.raylet.draining for h in self._replica(w)) for w in own
        )

    # Ray and the route hear of what the platform knows

    def _losses(self):
        c = self.cluster
        for worker in (w for w in self.workers if w.raylet and c.is_readable(w.zone)):
            if worker.is_in_ray and worker.name in c.warned and not worker.raylet.draining:
                yield f"the notice of {worker.name} brings no drain", AT_ONCE
        for raylet, vm in c.losses:
            if vm.status == "TERMINATED" and not raylet.death and c.is_readable(vm.zone):
                yield f"the lost node of {raylet.vm.name} is not unregistered", AT_ONCE

    def _stays(self, worker):
        group = self.cluster.groups[worker.group]
        return self.held[group.name] <= group.least * group.hosts

    def _route(self):
        for worker, is_inside in self.cluster.routed(self.workers):
            can_answer = worker.is_in_ray and not worker.raylet.draining
            if can_answer and not is_inside and (worker.raylet.actors or self._stays(worker)):
                yield f"{worker.name} could answer, and is not in the route", SOON
            if is_inside and worker.raylet and not can_answer:
                yield f"{worker.name} cannot answer, and is in the route", SOON

    # The status tells the truth, and whatever is wrong has a finding

    def _false_conditions(self):
        c = self.cluster
        said = {each.type: each.status for each in c.plan.conditions} if c.plan else {}
        is_short = any(self.in_ray[g.name] < g.least * g.hosts for g in c.groups.values())
        waits = bool(c.ray.pending or c.ray.gangs)
        is_unscaled = c.has("handed back") and self.answers and any(self._servable())
        broken = {
            "HeadReady": (not c.ray.head_runs, SOON),
            "GcsHealthy": (not self.answers, SOON),
            "WorkersReady": (is_short and self.answers, SOON),
            "DemandMet": (waits and not c.has("deadly work"), max(self.set_up / 2, SOON) + SOON),
            "AutoscalerHealthy": (is_unscaled and not c.has("pause"), self.slow),
            "FaultToleranceReady": (c.has("redis outage"), 2 * SOON),
            "ServeRoutable": (not any(r.silent_since is None for r in c.ray.alive), SOON),
        }
        for condition, (is_broken, limit) in broken.items():
            if is_broken and said.get(condition) == "True":
                yield f"{condition} is True, and its promise is not kept", limit
        is_well = self.answers and c.is_readable() and not c.has("stuck terminating")
        is_whole = is_well and not (c.faults or is_short) and self.in_ray == self.held
        is_whole = is_whole and not any(raylet.draining for raylet in c.ray.alive)
        kept = {"HeadReady": is_well, "GcsHealthy": is_well}
        if c.mode_in_force == "manage":
            kept |= {"WorkersReady": is_whole, "DemandMet": is_whole and not waits and not c.cap}
        for condition, is_kept in kept.items():
            if is_kept and said.get(condition) != "True":
                limit = SOON if condition in ("HeadReady", "GcsHealthy") else self.slow
                yield f"{condition} is not True, and its promise is kept", limit

    def _failed_job(self):
        c = self.cluster
        if c.job_failed_at is not None:
            alerts = c.world.store.ledger(c.job_key).alerts.values()
            is_firing = any(alert.firing for alert in alerts)
            self.was_told |= is_firing
            if not self.was_told:
                yield "its job has failed, and no alert says so", SOON
            elif is_firing:
                yield "the alert of its failed job does not end", 3600 + SOON

    def _untold(self):
        c = self.cluster
        alarms = [each for each in c.plan.findings if each.severity != "info"] if c.plan else []
        told = " ".join(f"{each.subject} {each.message}" for each in alarms)
        for worker in (w for w in self.workers if not w.is_in_ray and c.is_readable(w.zone)):
            if worker.state == "requested":
                if not any(each.cause == "Queued" for each in c.plan.findings):
                    yield f"no finding says that {worker.name} is queued", SOON
            elif worker.name not in told and " more" not in told:
                limit = 900 if worker.raylet or worker.state != "running" else self.set_up / 2
                yield f"no finding says that {worker.name} is not in Ray", limit + SOON
        is_named = any("keep dying" in each.message for each in c.plan.findings)
        # Once other work holds every machine that there can be, no more die.
        groups = [step.group for step in c.has("deadly work")]
        goes_on = any(c.supply(name) and self.in_ray[name] < c.groups[name].most for name in groups)
        if goes_on and c.kills > 4 and c.leaves_orphans() and not is_named:
            yield "nodes keep dying, and no finding names the work", BACK_OFF
        for zone in {r.zone for r in c.plan.ledger.records.values() if not c.is_readable(r.zone)}:
            if zone not in told:
                yield f"no finding says that {zone} cannot be listed", SOON
