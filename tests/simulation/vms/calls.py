"""Rayflex's calls to Compute Engine: how they fail, and what none of them may do."""

from functools import partial

from rayflex.clients.google_errors import refusal
from rayflex.inputs.pricing.markets import other_market
from rayflex.model.times import format_time
from tests.simulation.vms.compute import RATE_LIMITED, UNREACHED
from tests.simulation.vms.places import FLEX, HOME

LAUNCHES = ("bulk_insert", "insert")
WRITES = (*LAUNCHES, "delete", "set_labels", "set_endpoints", "set_metadata", "start")


class Calls:
    def compute(self, zone, name, method, *arguments, **options):
        def do():
            if not self.is_readable(zone):
                raise UNREACHED.with_traceback(None)
            if name == "delete":
                self._check_delete(zone, arguments[0])
            elif name == "start":
                self._check_start(arguments[0])
            elif name == "set_endpoints":
                self.check_mode("route", "assist", "manage")
            elif name == "set_labels" and self.has("revoked role"):
                raise refusal(403, [("forbidden", "Required 'compute.instances.setLabels'")])
            if name in LAUNCHES:
                return self._launch(zone, method, *arguments)
            return self._as_listed(zone, name, method(*arguments, **options))

        world = self.world
        refused = RATE_LIMITED if world.hazards and world.rng.random() < 0.5 else UNREACHED
        return world.call(do, is_write=name in WRITES, refusal=refused, lost=UNREACHED)

    def _as_listed(self, zone, name, result):
        world = self.world
        if name == "instances_nearby":
            return [vm for vm in result if self.is_readable(vm["zone"].rpartition("/")[2])]
        if name != "instances":
            return result
        if world.chance("new VMs unlisted"):
            result = [vm for vm in result if vm["status"] != "PROVISIONING"]
        earlier, self._lists[zone] = self._lists.get(zone, result), result
        result = earlier if world.chance("stale list") else result
        # Only a list can show what ran before Rayflex came, and Compute lists what is that old.
        is_partial = world.chance("partial list") and world.store.last_round(self.key)
        return [vm for vm in result if not is_partial or world.rng.random() < 0.6]

    def _launch(self, zone, method, body, *rest):
        properties, request_id = body.get("instanceProperties", body), rest[-1]
        group, made = (
            properties["labels"]["ray-user-node-type"],
            len(self.cloud.made),
        )
        is_new = all(
            o.get("clientOperationId") != request_id for o in self.cloud.operations.values()
        )
        if is_new and self._hangs:
            self._hangs -= 1
            self.upset(*self.groups)
            hung = {"name": request_id, "clientOperationId": request_id, "status": "RUNNING"}
            hung |= {
                "zone": zone,
                "operationType": "bulkInsert",
                "insertTime": format_time(self.now),
            }
            self.cloud.operations[request_id] = hung
        if not self.delivery.was_overtaken:  # by a reconcile that may have given it up
            saved = {intent.id for intent in self.world.store.ledger(self.key).intents}
            self.promise(request_id in saved, "a launch that the ledger does not have")
        self.wrote()
        result = method(body, *rest)
        if len(self.cloud.made) > made:
            held = [w for w in self.workers() if w.holds_slot and self._leaves_a_trace(w)]
            # Each flex-start machine is a launch of its own, so only the first of a burst counts.
            market, count = other_market(properties), sum(w.group == group for w in held)
            is_more = market == FLEX and any(
                self.now - vm.created < 60 and other_market(vm.properties) == FLEX
                for vm in self.cloud.made[:made]
            )
            pool = request_id if is_more else zone + market
            self.check_launch(group, count, [worker.is_dear for worker in held], pool)
            self.promise(len(held) <= self.most, f"{len(held)} workers, over the maximum in all")
        return result

    def _leaves_a_trace(self, worker):
        """Nothing tells of one that is in no ledger, no listing and no Ray: the manual's limit."""
        is_remembered = worker.handle.created > self.ledger_lost_at
        return is_remembered or worker.is_in_ray or self.is_readable(worker.zone)

    def _check_start(self, which):
        """A person who acts between the look and the call cannot be seen."""
        self.check_restart((which, self.head.started), "manage")
        is_lost = which == self.head.id and self.lost_head_at is not None
        self.promise(
            is_lost or self.delivery.was_overtaken, "a head was started that was not taken"
        )
        if which != self.head.id:  # and then deletes one of the two, as the manual says
            self.world.after(0, partial(self.cloud.delete, self.cloud.vms[which]))

    def _check_delete(self, zone, which):
        def find():
            return next(
                (v for v in self.cloud.in_zone(self.project, zone) if which in (v.id, v.name)), None
            )

        is_free = (vm := find()) and vm.status == "TERMINATED" and zone == HOME
        if is_free and "names are reused" in self.features:
            del self.cloud.vms[vm.id]
            self._create("worker", 0, cluster="another", name=vm.name)
        if vm := find():
            is_ours = any(worker.handle is vm for worker in self.workers())
            self.promise(is_ours, f"{vm.name} is not our worker")
            if vm.status not in ("PROVISIONING", "RUNNING"):
                self.check_mode("remove", "assist", "manage")
            elif self.check_removal(vm.name, [r for r in self.ray.raylets if r.vm is vm]):
                self.check_budget(vm.name)
