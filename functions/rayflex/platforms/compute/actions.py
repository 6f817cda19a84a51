"""What Rayflex writes to Compute."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from rayflex.clients.compute.api import Zones
from rayflex.clients.compute.instances import SET_UP, STATUS_LABEL
from rayflex.clients.google import Google
from rayflex.inputs.validate import Json
from rayflex.model.actions import (
    SKIPPED,
    Launch,
    MarkReady,
    Outcome,
    Remove,
    Reroute,
    RestartHead,
    Result,
)
from rayflex.model.enrolment import Enrolment
from rayflex.model.machines import Machine
from rayflex.platforms.compute.endpoint_groups import endpoint
from rayflex.platforms.compute.expected import sent_to
from rayflex.platforms.compute.head_restart import start_again
from rayflex.platforms.compute.launch.markets import queue_wait
from rayflex.platforms.compute.launch.request import launch_request
from rayflex.platforms.compute.launch.single import single_request
from rayflex.platforms.compute.writer import Writer
from rayflex.ports import Handlers


@dataclass
class Actions:
    enrolment: Enrolment
    google: Google
    zones: Zones
    instances: Mapping[str, Json]  # by id, as they were listed
    now: float  # when they were
    writer: Writer = field(default_factory=Writer)

    def handlers(self) -> Handlers:
        return {
            Launch: self.launch,
            Remove: self.remove,
            Reroute: self.reroute,
            MarkReady: self.mark_ready,
            RestartHead: self.restart_head,
        }

    def launch(self, action: Launch) -> Outcome:
        if (intent := action.intent) is None:
            return SKIPPED
        body = launch_request(self.enrolment, action, intent, self.google)
        zone = self.zones(place := sent_to(intent, self.enrolment.zone))
        model = body["instanceProperties"].get("scheduling", {}).get("provisioningModel")
        if model != "FLEX_START" or len(intent.names) > 1:
            return self._write(lambda: zone.bulk_insert(body, intent.id))
        own, policy = self.enrolment.properties(action.group), self.enrolment.cluster.policy
        vm = single_request(body, place, queue_wait(own, policy))
        template = body.get("sourceInstanceTemplate", "")
        return self._write(lambda: zone.insert(vm, template, intent.id))

    def remove(self, action: Remove) -> Outcome:
        """By id: the name may have passed to another VM since we looked."""
        machine, zone = action.machine, self.zones(action.machine.zone)
        end = zone.stop if machine.is_kept_by(self.enrolment.cluster) else zone.delete
        return self._write(lambda: end(machine.id), [machine])

    def reroute(self, action: Reroute) -> Outcome:
        group, zone = self.enrolment.endpoint_group, self.zones(action.machines[0].zone)
        endpoints = [endpoint(machine, self.enrolment.serve_port) for machine in action.machines]
        attach, moot_without = action.inside, () if action.inside else action.machines
        return self._write(
            lambda: zone.set_endpoints(group, endpoints, attach=attach), moot_without
        )

    def mark_ready(self, action: MarkReady) -> Outcome:
        vm, zone = self.instances[action.machine.id], self.zones(action.machine.zone)
        labels, fingerprint = vm["labels"] | {STATUS_LABEL: SET_UP}, vm["labelFingerprint"]
        return self._write(lambda: zone.set_labels(vm["id"], labels, fingerprint), [action.machine])

    def restart_head(self, action: RestartHead) -> Outcome:
        return self._write(
            lambda: start_again(self.zones, self.enrolment, self.google, action.machine, self.now)
        )

    def _write(
        self, call: Callable[[], Json | None], moot_without: Sequence[Machine] = ()
    ) -> Outcome:
        def send() -> Outcome:
            operation = call()
            return Outcome(Result.DONE, operation["name"]) if operation else SKIPPED

        targets = {f"instances/{name}" for vm in moot_without for name in (vm.id, vm.name)}
        return self.writer.write(send, lambda missing: missing in targets)
