"""What happens to a cluster on either platform."""

from functools import partial

from rayflex.controller.pause import set_pause
from rayflex.model.control import Pause
from rayflex.model.status import Cause, Unknown


class Mishaps:
    def more_work(self):
        self.ray.want(self.rng.randint(1, 4))

    def less_work(self):
        for raylet in self.ray.raylets:
            del raylet.actors[: self.rng.randrange(2)]
        del self.ray.pending[: self.rng.randrange(3)]

    def preemption(self):
        for machine in self.some_workers(1):
            self.preempt(machine)

    def mass_preemption(self):
        for machine in self.some_workers(9):
            self.preempt(machine)

    def gcs_restart(self):
        def returns():
            self.ray.fault = None
            for head in [
                raylet
                for raylet in self.ray.alive
                if raylet.is_head and raylet.silent_since is None
            ]:
                self.ray.die(head, "restarted")
                self.ray.start(head.vm, head.instance, {})
                self.ray.report_version = 0

        self.ray.fault = Unknown(
            "refused", self.rng.choice([Cause.GCS_DOWN, Cause.GCS_UNREACHABLE])
        )
        self.after(self.rng.randrange(3, 50), returns)

    def user_edit(self):
        self.most = self.rng.randint(2, 6)
        self.highest = max(self.highest, self.most)
        self.mode = self.rng.choice([self.mode] * 3 + ["manage", "assist", "observe"])
        self._settings_changed()
        self.configure()

    def user_pause(self):
        def switch(on):
            self.paused = on
            set_pause(self.store, self.key, Pause(1, self.now, "", "") if on else None)
            self._settings_changed()

        switch(True)
        self.after(self.rng.randrange(10, 60), partial(switch, False))

    def _settings_changed(self):
        """A round that is under way may have read them before or after."""
        for under_way in self.deliveries:
            under_way.modes.add(self.mode)
            under_way.most = max(under_way.most, self.most)

    def user_delete(self):
        if self.rng.random() < 0.3:
            self.deleted = True
            self.delete_cluster()

    def some_workers(self, most):
        running = self.running_workers()
        return self.rng.sample(running, min(most, len(running)))
