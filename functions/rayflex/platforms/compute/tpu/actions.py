"""What Rayflex writes to the TPU API. It has no preconditions, so each write looks first."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rayflex.clients.compute.instances import SET_UP, STATUS_LABEL
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.model.actions import DONE, SKIPPED, Launch, MarkReady, Outcome, Remove, Result
from rayflex.model.enrolment import Enrolment
from rayflex.model.machines import Machine, Phase
from rayflex.platforms.compute.expected import sent_to
from rayflex.platforms.compute.launcher.node_config import name_of
from rayflex.platforms.compute.tpu.hosts import Seen, is_for_a_slice, is_host, slice_name, sole_node
from rayflex.platforms.compute.tpu.inventory import Tpus, find
from rayflex.platforms.compute.tpu.request import node_request, queued_request
from rayflex.platforms.compute.writer import Writer
from rayflex.ports import Handlers

Handler = Callable[[Any], Outcome]
ALREADY_EXISTS = 409


@dataclass
class SliceActions:
    enrolment: Enrolment
    google: Google
    tpus: Tpus
    writer: Writer = field(default_factory=Writer)

    def beside(self, for_vms: Handlers) -> Handlers:
        def either(own: Handler, other: Any) -> Handler:
            return lambda action: self._write(own, action) if _is_ours(action) else other(action)

        own: dict[Any, Handler] = {Launch: self.launch, Remove: self.remove, MarkReady: self.mark}
        return {**for_vms, **{kind: either(own[kind], for_vms[kind]) for kind in own}}

    def launch(self, action: Launch) -> Outcome:
        """A second request for a name is refused, which is all that guards against a repeat."""
        if (intent := action.intent) is None:
            return SKIPPED
        pool, name = intent.pool, slice_name(intent.names[0])
        zone = self.tpus(sent_to(intent, self.enrolment.zone))
        node = node_request(self.enrolment, action, intent, self.google)
        try:
            if pool and pool.other:
                body = queued_request(self.enrolment, action.group, pool, name, node)
                return Outcome(Result.DONE, zone.create_request(name, body, intent.id))
            return Outcome(Result.DONE, zone.create_node(name, node))
        except GoogleError as error:
            if error.status != ALREADY_EXISTS:
                raise
            return DONE

    def remove(self, action: Remove) -> Outcome:
        machine, zone = action.machine, self.tpus(action.machine.zone)
        seen, host = self._still(machine)
        if not (seen and host) or host.phase is Phase.STOPPING:
            return DONE
        if host.phase is Phase.RUNNING and machine.phase is not Phase.RUNNING:
            return SKIPPED  # it has come up since, and may have work
        if machine.phase is Phase.STOPPED and host.phase is not Phase.STOPPED:
            return SKIPPED
        if machine.is_kept_by(self.enrolment.cluster):
            return Outcome(Result.DONE, zone.stop_node(seen.name))
        # A request that outlived its node would go on drawing on the quota.
        queued = seen.name if seen.is_request else name_of(seen.node.get("queuedResource", ""))
        if queued and sole_node(zone.request(queued) or {}):
            return Outcome(Result.DONE, zone.delete_request(queued))
        return Outcome(Result.DONE, zone.delete_node(seen.name))

    def mark(self, action: MarkReady) -> Outcome:
        seen, host = self._still(action.machine)
        if not (seen and host) or host.ready or host.phase is not Phase.RUNNING:
            return DONE
        labels = seen.labels | {STATUS_LABEL: SET_UP}
        return Outcome(Result.DONE, self.tpus(host.zone).set_labels(seen.name, labels))

    def _still(self, machine: Machine) -> tuple[Seen | None, Machine | None]:
        """No host if its slice has gone, has left the cluster, or its name has passed on."""
        seen = find(self.tpus, machine.zone, slice_name(machine.name))
        hosts = seen.hosts(self.enrolment) if seen else ()
        return seen, next((h for h in hosts if (h.id, h.role) == (machine.id, machine.role)), None)

    def _write(self, handle: Handler, action: Launch | Remove | MarkReady) -> Outcome:
        targets = () if isinstance(action, Launch) else ("nodes/", "queued")
        return self.writer.write(lambda: handle(action), lambda name: name.startswith(targets))


def _is_ours(action: Launch | Remove | MarkReady) -> bool:
    if isinstance(action, Launch):
        return action.intent is not None and is_for_a_slice(action.intent)
    return is_host(action.machine.id)
