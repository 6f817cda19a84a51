"""Rayflex's calls to Kubernetes: how they fail, and what none of them may do."""

from functools import partial

from rayflex.platforms.kuberay.api import KubernetesError
from tests.simulation.vms.compute import UNREACHED
from tests.support.kuberay.objects import is_head, name_of

TIMED_OUT = KubernetesError("Kubernetes could not be reached")


class Calls:
    def compute(self, zone, name, method, *arguments):
        do = partial(method, *arguments)
        return self.world.call(do, is_write=False, refusal=UNREACHED, lost=UNREACHED)

    def kubernetes(self, name, method, *arguments, **options):
        def do():
            is_pods = name == "items" and arguments[0].endswith(f"{self.name}/pods")
            if is_pods and not self.is_readable():
                raise KubernetesError("pods is forbidden", 403)
            before = name == "call" and self.api.get(arguments[1])
            is_delete = before and arguments[0] == "DELETE"
            was_broken = is_delete and self.is_of_a_broken_slice(name_of(before))
            result = method(*arguments, **options)
            if before:
                self._check_write(*arguments[:2], before, result, was_broken)
            # The API server lists a consistent snapshot, and nothing else can show that a pod was
            # never made. So only a first list is spoilt, and not the one that confirms it.
            is_first = is_pods and self.name not in self.delivery.listed
            self.delivery.listed.update([self.name] * is_pods)
            if is_first and world.chance("partial list"):
                return [pod for pod in result if world.rng.random() < 0.6]
            return result

        world = self.world
        refusal = (
            KubernetesError("expired", 410)
            if name == "items"
            else KubernetesError("slow down", 429)
        )
        return world.call(do, is_write=name == "call", refusal=refusal, lost=TIMED_OUT)

    def seems_to_run(self, worker):
        """A pod shows nothing of its node's loss, and Ray learns of that late."""
        is_lost = worker.handle["spec"].get("nodeName") in self.kubelet.silent
        return worker.holds_slot or (is_lost and worker.raylet and not worker.raylet.death)

    def _check_write(self, verb, at, before, after, was_broken):
        self.wrote()
        if verb == "DELETE":
            self.check_mode("remove", "assist", "manage")
            vm, is_forced = self._vm(before), self.api.get(at) is None
            is_gone = not vm or vm.status == "TERMINATED"
            self.promise(is_gone or not is_forced, "a pod was forced off a VM that runs")
            self.noticed.add(name_of(before))  # it is terminating now
            if not (is_gone or is_head(before)):
                self.check_mode("remove", "manage")
                self.promise(was_broken, "the pod of a sound worker was deleted")
            if is_head(before):
                self.check_restart(name_of(before), "assist", "manage")
                has_let_go = self.job_failed_at and "RayService" in self.features  # which owns it
                self.promise("RayJob" not in self.features or has_let_go, "a job may run twice")
                has_hung = any(r is self.last_raylet[name_of(before)] for r in self.have_hung)
                is_kept = "redis" in self.features and has_hung
                self.promise(is_gone or is_kept, "a head was deleted, and its state with it")
        elif at == self.path:
            was, groups = (each["spec"]["workerGroupSpecs"] for each in (before, after))
            pods = sum(group["replicas"] * group["numOfHosts"] for group in groups)
            for old, new in zip(was, groups, strict=True):
                self._check_resize(old, new, pods)

    def _check_resize(self, old, new, pods):
        named = [set(g.get("scaleStrategy", {}).get("workersToDelete", ())) for g in (old, new)]
        if new["replicas"] > max(old["replicas"], old["minReplicas"]):
            self.check_launch(new["groupName"], new["replicas"] * new["numOfHosts"], [False] * pods)
        for worker in (w for w in self.workers() if w.name in named[1] - named[0]):
            self.noticed.add(worker.name)
            if self.check_removal(
                worker.name, [r for r in self.ray.raylets if r.instance == worker.name]
            ):
                self.check_budget(worker.replica or worker.name)
        # It may have been replaced between the last look and the patch: the manual's limit.
        self.may_cost_any |= bool(named[1] - named[0]) and self.delivery.was_overtaken
