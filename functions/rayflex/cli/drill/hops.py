"""The assumptions that the drill tests, in the order in which the VM's life meets them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from rayflex.cli.drill.clearing import launch_of
from rayflex.cli.drill.run import Failed, Run
from rayflex.cli.drill.scope import Scope
from rayflex.clients.compute.instances import read_instance, read_operation
from rayflex.clients.google_errors import GoogleError
from rayflex.controller.drill import Arrival, arrival
from rayflex.inputs.envelopes import in_request, unwrap
from rayflex.inputs.validate import Json
from rayflex.model.control import Sight
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.machines import Machine, Operation
from rayflex.model.signals import Kind
from rayflex.model.status import Cause
from rayflex.platforms.compute.drill.request import BOOTED

CONSOLE = 65_536  # bytes
PREEMPTED = "compute.instances.preempted"
Passed = tuple[str, float | None]  # what held, and the seconds that it took
REFUSALS: dict[str, str] = {
    Cause.STOCKOUT: "Try another --zone.",
    Cause.QUOTA_EXCEEDED: "Raise that quota. The VM needs two spot CPUs.",
    Cause.PERMISSION_DENIED: "You need roles/compute.instanceAdmin.v1, and "
    "roles/iam.serviceAccountUser on the worker account.",
}
OTHER_REFUSAL = (
    "Check the workers' subnet, or with no VM cluster RAYFLEX_SUBNETWORK. "
    "If a policy forbids external IPs, add --no-external-ip."
)
READ_RIGHTS = "List {project} in Terraform's `compute_projects`, and apply."
REPORT = "Rayflex expects otherwise of Google, so please report this output as a bug."


def _names(body: bytes, vm: str) -> bool:
    with suppress(BadInput):
        return any(vm in str(event) for event in unwrap(in_request({}, body, "")))
    return False


@dataclass
class Hops:
    run: Run
    request: Json
    scope: Scope
    vm: Machine = field(init=False)
    booted: float = field(init=False)
    preempted: float = field(init=False)
    console: str = ""

    def in_order(self) -> list[tuple[str, Callable[[], Passed], bool]]:
        """Each with its name, and whether the rest depend on it."""
        return [
            ("functions", self.functions, True),
            ("launch", self.launch, True),
            ("boot", self.boot, True),
            ("launch entry", self.launch_entry, False),
            ("read", self.read, False),
            ("firewall", self.firewall, False),
            ("preemption", self.preemption, True),
            ("notice", self.notice, False),
            ("preemption entry", self.preemption_entry, False),
            ("operation", self.operation, False),
        ]

    def _since(self, start: float) -> float:
        return self.run.services.clock() - start

    def functions(self) -> Passed:
        start = self.run.services.clock()
        self.run.look()
        return "They answer on the topic for notices.", self._since(start)

    def launch(self) -> Passed:
        run, drill, start = self.run, self.run.drill, self.run.services.clock()

        def send() -> Operation:
            is_first, run.sent = run.sent is None, run.services.clock()
            try:  # with the same id, a second request launches nothing more
                return read_operation(run.zone.bulk_insert(self.request, drill.request))
            except GoogleError as error:
                if error.is_final and is_first:
                    run.sent = None
                raise

        def ended(operation: str) -> Operation | None:
            return found if (found := launch_of(run, operation)) and found.done else None

        try:
            begun = run.until(send)
            done = begun and run.until(partial(ended, begun.name))
        except GoogleError as error:
            raise Failed(str(error), REFUSALS.get(error.cause, OTHER_REFUSAL)) from None
        if done and done.fault:
            raise Failed(done.fault.message, REFUSALS.get(done.fault.cause, OTHER_REFUSAL))
        if not done:
            raise Failed(f"No bulk launch ended in {run.wait:g} s.", "Try a longer --wait.")
        return f"A bulk launch made {drill.name}.", self._since(start)

    def _running(self) -> Machine:
        found = self.run.zone.instance(self.run.drill.name)
        if found is None or found["status"] not in ("PROVISIONING", "STAGING", "RUNNING"):
            raise Failed("The VM ended too soon, as a spot VM may.", "Run the drill again.")
        return read_instance(found, "")

    def _read_console(self) -> str:
        try:
            self.console = self.run.zone.serial_console(self.run.drill.name, CONSOLE)
        except GoogleError as error:
            if error.status not in (400, 404):  # it can be read only while the VM runs
                raise
        return self.console

    def boot(self) -> Passed:
        run, start = self.run, self.run.services.clock()
        if not run.until(lambda: self._running() and BOOTED in self._read_console()):
            last = self.console.strip().rpartition("\n")[2]
            raise Failed(
                f"Its startup script did not run in {run.wait:g} s. Its console ends: {last!r}",
                "Try a longer --wait, and check that no policy turns off startup scripts.",
            )
        self.vm, self.booted = self._running(), run.services.clock()
        return "It ran its startup script.", self._since(start)

    def _arrived(self, kind: Kind, since: float) -> Arrival | None:
        """An event that is malformed, or names the VM wrongly, would find no cluster."""
        run, drill, store = self.run, self.run.drill, self.run.services.store
        if not (found := run.until(lambda: arrival(store, drill, kind), since)):
            for event in (each for each in store.parked() if _names(each.body, drill.name)):
                message = f"A function could not decode an event about the VM: {event.reason}."
                raise Failed(message, f"See `rayflex parked`. {REPORT}")
            return None
        told = (found.signal.project, found.signal.zone, found.signal.machine_id)
        if told != (own := (drill.project, drill.zone, self.vm.id)):
            raise Failed(f"It names the VM {'/'.join(told)}, not {'/'.join(own)}.", REPORT)
        return found

    def _entry(self, kind: Kind, since: float) -> Passed:
        run, name = self.run, self.run.settings.name
        if found := self._arrived(kind, since):
            seconds = found.at - (found.signal.time or since)
            return "It passed the sink, was decoded, and reached its function.", seconds
        query = f"'resource.labels.instance_id=\"{self.vm.id}\"' --project {run.drill.project}"
        raise Failed(
            f"No {kind} entry reached {name}-on-instance-event in {run.wait:g} s.",
            f"Check that {run.drill.project} is in `compute_projects`, and the push subscription "
            f"{name}-vm. Then hold the filter of the sink {name}-instance against "
            f"`gcloud logging read {query}`.",
            self.scope.no_vms,
        )

    def launch_entry(self) -> Passed:
        return self._entry(Kind.INSTANCE_CREATED, self.booted)

    def _unread(self, sight: Sight, excuse: str) -> Failed:
        remedy = READ_RIGHTS.format(project=self.run.drill.project)
        return Failed(f"The functions cannot read Compute: {sight.fault}", remedy, excuse)

    def _sight(self) -> Sight:
        """Of the VM itself. A fault beside its status is only about its operations."""
        if (sight := self.run.look()).fault and not sight.status:
            raise self._unread(sight, self.scope.no_vms)
        return sight

    def read(self) -> Passed:
        if not self._sight().status:
            self._running()
            raise Failed("The functions do not find the VM, although you do.", REPORT)
        return "The functions' own account sees the VM.", None

    def firewall(self) -> Passed:
        """A new instance of a function may need a minute for its first connection."""
        port, sights = self.run.drill.port, list[Sight]()

        def is_reached() -> bool:
            sights.append(self._sight())
            return not sights[-1].unreached or sights[-1].status != "RUNNING"

        self.run.until(is_reached)
        if why := sights[-1].unreached:
            self._running()
            raise Failed(
                f"The functions did not reach it: {why}.",
                f"Allow TCP from the subnet {self.run.settings.subnetwork} to the workers, or each "
                "loss takes half a minute longer. If your rule names a port, give --port. If it "
                "names the workers' own account, it may be right and still miss this VM.",
                self.scope.no_raylets,
            )
        return f"The functions reach its port {port}.", None

    def preemption(self) -> Passed:
        run, stopping = self.run, list[float]()
        self._running()
        self.preempted = run.services.clock()
        run.until(lambda: run.zone.simulate_maintenance(self.vm.id))

        def status_is(*wanted: str) -> bool:
            with suppress(Unavailable):
                self._read_console()  # for the notice script's last words
            status = (run.zone.instance(run.drill.name) or {}).get("status", "")
            stopping.extend([run.services.clock()] * (status == "STOPPING"))
            return status in wanted

        ended = ("TERMINATED", "")
        if not run.until(lambda: status_is("STOPPING", *ended)):
            raise Failed(f"It still runs {run.wait:g} s after the simulated event.", REPORT)
        if not run.until(lambda: status_is(*ended)):
            raise Failed(f"It has not stopped after {run.wait:g} s.", "Try a longer --wait.")
        read = f"read STOPPING for {self._since(stopping[0]):.0f} s" if stopping else "did at once"
        return f"Google was asked to stop it, and it {read}.", self._since(self.preempted)

    def notice(self) -> Passed:
        settings = self.run.settings
        if not (found := self._arrived(Kind.INSTANCE_NOTICE, self.preempted)):
            errors = [line for line in self.console.splitlines() if "curl: " in line]
            said = f" Its console says: {errors[-1].strip()}" if errors else ""
            raise Failed(
                f"The VM's notice was not published.{said}",
                f"{settings.worker_account} must be a publisher of {settings.name}-instance, "
                "and a VM with no external IP needs Private Google Access or Cloud NAT.",
            )
        sent, left = found.signal.time or 0, (found.signal.deadline or 0) - found.at
        if left <= 0 or sent < self.vm.started:
            raise Failed(
                f"It came {found.at - sent:.0f} s after its own time, and would not be trusted.",
                f"Check the push subscription {settings.name}-instance, and that the sweep "
                f"keeps {settings.name}-recheck warm.",
            )
        return f"It left the VM and reached its function, {left:.0f} s early.", found.at - sent

    def preemption_entry(self) -> Passed:
        return self._entry(Kind.INSTANCE_PREEMPTED, self.run.services.clock())

    def operation(self) -> Passed:
        if (sight := self.run.look()).fault:
            raise self._unread(sight, self.scope.no_operations)
        if PREEMPTED not in (seen := sight.operations):
            message = f"The functions see no {PREEMPTED}, only: {', '.join(seen) or 'nothing'}."
            raise Failed(message, REPORT)
        return "The functions' own account sees that it was preempted.", None
