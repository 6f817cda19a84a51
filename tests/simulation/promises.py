"""The design's promises, checked against the world as it really is."""

from rayflex.model.gcs import Launches
from tests.support.world import START

POLICY = {
    "idle_timeout": 30,
    "join_timeout": 60,
    "dead_node_timeout": 30,
    "lost_head_timeout": 20,
    "rejoin_timeout": 20,
    "backoff": 10,
    "removal_budget": 2,
    "removal_window": 90,
}


class Broken(BaseException):
    """A promise was broken. No handler in Rayflex may swallow this."""


class Promises:
    def promise(self, holds, what):
        if not holds:
            raise Broken(f"at {self.now - START:.0f} s: {what}")

    def check_mode(self, what, *allowed):
        self.cluster_writes.append(what)
        modes = self.deliveries[-1].modes
        self.promise(modes & set(allowed), f"{what} in {modes}")

    def check_gcs_write(self, name, subject):
        if name == "report" and subject.launches == Launches():  # clears an earlier one
            self.check_mode(name, "manage", "assist", "observe")
        elif name in ("drain", "unregister"):
            self.check_mode(name, "manage", "assist")
        else:
            self.check_mode(name, "manage")
        if name == "drain" and not subject.deadline:
            self.check_mode("a drain of a surplus", "manage")
            is_over = len(self.all_workers()) > self.deliveries[-1].most
            self.promise(is_over or self.deliveries[-1].was_overtaken, "a drain within the maximum")
        elif name == "drain":
            self.promise(subject.machine.name in self.noticed, "a drain without a true notice")

    def check_launch(self, count):
        """A call that was overtaken may come after a later round's, made under another maximum."""
        current = self.deliveries[-1]
        most = self.highest if current.was_overtaken else current.most
        self.check_mode("launch", "manage")
        self.promise(current.gcs_answered, "a launch although GCS had not answered")
        self.promise(count <= most, f"{count} workers, over the maximum of {most}")

    def check_removal(self, name, raylets):
        """Of a machine that runs. A node that joins between look and call cannot be seen."""
        current = self.deliveries[-1]
        self.check_mode("remove", "manage")
        seen = [r for r in raylets if not (current.was_overtaken and r.started >= current.began)]
        working = [r for r in seen if not r.death and r.silent_since is None]
        self.promise(not (working and self.ray.head_runs), f"{name} was removed without a drain")
        if seen and seen[-1].death == "crashed" and self.ray.head_runs:
            self._check_budget(name)

    def _check_budget(self, name):
        """A call may come a lease after its decision, so only a sudden burst is sure to be one."""
        self.suspected.setdefault(name, self.now)
        burst = [at for at in self.suspected.values() if at == self.now]
        self.promise(len(burst) <= POLICY["removal_budget"], "the removal budget was passed")

    def is_at_a_limit(self):
        return self.ray.running >= self.most

    def amiss(self):
        if self.deleted:
            return self.left_behind()
        conditions = {c.type: c.status for c in self.store.ledger(self.key).conditions}
        if conditions.get("GcsHealthy") != "True" or conditions.get("HeadReady") != "True":
            return f"the status is {conditions}"
        if self.mode != "manage":
            return None
        running, workers = self.ray.running, self.all_workers()
        if self.ray.pending and not self.is_at_a_limit():
            return f"work waits with only {running} running"
        is_right = len(workers) == max(running, self.least) and conditions["WorkersReady"] == "True"
        return None if is_right else f"{len(workers)} workers for {running} actors, {conditions}"
