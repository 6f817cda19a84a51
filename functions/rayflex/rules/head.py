"""What is wrong with the head, with GCS, or with reading them."""

from msgspec.structs import replace

from rayflex.model.cluster import Cluster, Mode, Operator
from rayflex.model.gcs import Health
from rayflex.model.ledger import Stage
from rayflex.model.machines import Inventory, Phase
from rayflex.model.status import Cause, Finding, Severity, Unknown
from rayflex.model.times import next_slot
from rayflex.rules.head_loop import head_loop
from rayflex.rules.troubles import OPERATOR_PATIENCE, head_trouble
from rayflex.rules.view import POLL, Effects, View, Wake

GCS_REMEDIES = {
    Cause.GCS_UNREACHABLE: "Check that Ray runs on the head, and that the network lets Rayflex "
    "reach this port.",
    Cause.GCS_DOWN: "Read gcs_server.out in /tmp/ray/session_latest/logs on the head, and start "
    "Ray there again.",
    Cause.GCS_STALLED: "Find out why its Redis does not answer. No actor can start meanwhile.",
    Cause.RAY_TOO_OLD: "Upgrade to Ray 2.6 or later. Until then, readiness goes by the machines.",
    Cause.MISCONFIGURED: "Delete the head that is not wanted.",
    Cause.PERMISSION_DENIED: "Give Rayflex the cluster's token, with `rayflex enroll "
    "--token-secret` or RAYFLEX_TOKEN_FOR, and its certificates; or none if it has none.",
}


def retries(view: View) -> Effects:
    """A read that failed is tried again soon, and then ever less often."""
    for since in filter(None, (view.ledger.unreadable_since, view.ledger.gcs_failing_since)):
        yield Wake(next_slot(2 * view.now - since, POLL))
    yield Wake(_down_at(view) or view.rejoined_by)


def _down_at(view: View) -> float | None:
    """One failed call proves nothing: a new function instance may not have its network yet.

    A refusal or a stall is the head's own answer, and needs only a second look.
    """
    since, patience = view.ledger.gcs_failing_since, view.policy.gcs_timeout
    is_silent = view.ledger.gcs_health is Health.TIMING_OUT
    return since and since + (patience if is_silent else min(patience, POLL))


def head_is_ready(view: View) -> bool:
    if view.head is None or view.head.machine.phase is not Phase.RUNNING:
        return False
    # An operator's probe is current. A VM's label is only the launcher's last word.
    in_ray = view.gcs is not None and bool(view.gcs.heads)
    head = view.head.machine
    return head.ready or (in_ray and (head.probes_proxy or not view.cluster.operator))


def head_finding(view: View) -> Finding | None:
    """None while the head is ready, or is starting at a normal pace."""
    name, inventory, operator = view.cluster.name, view.snapshot.inventory, view.cluster.operator
    if isinstance(inventory, Unknown):
        severity = (
            Severity.INFO
            if inventory.cause in (Cause.NOT_GIVEN, Cause.SUSPENDED)
            else Severity.WARNING
        )
        remedy = inventory.remedy or "Check Rayflex's credentials and permissions."
        state = (
            " has no machines"
            if inventory.cause is Cause.SUSPENDED
            else "'s machines are not known"
        )
        message = f"The cluster{state}: {inventory.reason}"
        return Finding(inventory.cause, severity, name, message, remedy)
    head = view.head
    if head and head.stage is not Stage.GONE and head.machine not in inventory.machines:
        message = f"The head {head.machine.name} is not listed, and asking for it failed."
        return Finding(Cause.UNREADABLE, Severity.WARNING, head.machine.name, message, "Wait.")
    if head_is_ready(view):
        return None
    fault = _operated_head(view, operator, inventory) if operator else _launched_head(view)
    if loop := head_loop(view.cluster, view.ledger, view.now):
        is_known = fault is not None and fault.severity is not Severity.INFO
        return (
            replace(loop, message=f"{loop.message} {fault.message}") if fault and is_known else loop
        )
    if fault or head is None or not head.holds_slot:
        return fault
    machine = head.machine
    if machine.detail != "update-failed" and view.now < machine.started + view.policy.join_timeout:
        return None
    return Finding(
        Cause.SETUP_STALLED,
        Severity.ERROR,
        machine.name,
        f"The head {machine.name} has not finished its set-up: it is at {machine.detail}.",
        "Read its log with `kubectl logs`."
        if operator
        else "Run `ray up` again, and read its output for the command that fails or hangs.",
        machine.started,
    )


def _launched_head(view: View) -> Finding | None:
    remedy = "Start it with `ray up`, or forget the cluster with `rayflex unenroll`."
    if view.head is None:
        return Finding(
            Cause.HEAD_MISSING, Severity.ERROR, view.cluster.name, "There is no head.", remedy
        )
    head = view.head.machine
    if view.head.holds_slot and view.head.stage is not Stage.SUSPENDED:
        return None
    return Finding(
        Cause.PREEMPTED if head.preempted else Cause.HEAD_MISSING,
        Severity.ERROR,
        head.name,
        f"The head {head.name} {'was preempted' if head.preempted else f'is {head.phase}'}.",
        remedy,
        head.stopped or view.head.record.since,
    )


def _operated_head(view: View, operator: Operator, inventory: Inventory) -> Finding | None:
    name, since = view.cluster.name, view.ledger.headless_since
    blocked = next(iter(inventory.findings), None)
    if operator.deleted:
        message = "The cluster is being deleted."
        return blocked or Finding(Cause.HEAD_MISSING, Severity.INFO, name, message, "None.")
    if operator.suspended:
        message = "The cluster is suspended, so it has no pods."
        remedy = "None, if that is meant. It resumes once spec.suspend is set to false."
        return Finding(Cause.SUSPENDED, Severity.INFO, name, message, remedy)
    if (own := head_trouble(view)) or since is None:
        return own
    is_late = view.now >= since + OPERATOR_PATIENCE
    if operator.resuming and not is_late:
        return blocked
    usual = "The operator should make one: check that it runs and watches this namespace."
    return blocked or Finding(
        Cause.HEAD_MISSING,
        Severity.ERROR if is_late else Severity.INFO,
        name,
        "There is no running head pod.",
        operator.remedies.get(Cause.HEAD_MISSING, usual),
        since,
    )


def stale_state(view: View, fault: Finding | None) -> Finding | None:
    """The operator's `state: ready` is never cleared by a head that is not."""
    operator = view.cluster.operator
    if not (operator and operator.says_ready and view.inventory) or head_is_ready(view):
        return None
    return Finding(
        Cause.STALE_STATE,
        Severity.WARNING if fault and fault.severity is Severity.ERROR else Severity.INFO,
        view.cluster.name,
        "The operator's `state: ready` is stale: the head is not ready.",
        "Wait on the condition rayflex.dev/RayClusterReady instead of on that state.",
    )


def is_out_of_sight(view: View) -> bool:
    """A GCS that we have never reached, for lack of a route or a token, is not thereby down.

    An operator's probe vouches for it. On VMs only `observe` may do without it.
    """
    gcs = view.snapshot.gcs
    if not isinstance(gcs, Unknown) or view.ledger.ray_version:
        return False
    is_ours = gcs.cause not in (Cause.GCS_DOWN, Cause.GCS_STALLED, Cause.MISCONFIGURED)
    return view.cluster.operator is not None or (is_ours and view.cluster.mode is Mode.OBSERVE)


def gcs_remedy(cluster: Cluster, cause: Cause) -> str | None:
    return (GCS_REMEDIES | (cluster.operator.remedies if cluster.operator else {})).get(cause)


def gcs_finding(view: View) -> Finding | None:
    gcs, since = view.snapshot.gcs, view.ledger.gcs_failing_since
    if not isinstance(gcs, Unknown) or not head_is_ready(view):
        return None
    subject = view.snapshot.gcs_address or view.cluster.name
    unreached = is_out_of_sight(view)
    is_expected = unreached and view.cluster.mode is Mode.OBSERVE and view.cluster.operator
    blind = Severity.INFO if is_expected else Severity.WARNING
    severity = blind if view.is_first_look or since is None else Severity.INFO
    if (down_at := _down_at(view)) and view.now >= down_at:
        severity = blind if unreached else Severity.ERROR
    if view.snapshot.ray_is_too_old:
        severity = Severity.INFO
    remedy = gcs_remedy(view.cluster, gcs.cause) or "Nothing that rests on GCS is done meanwhile."
    return Finding(gcs.cause, severity, subject, gcs.reason, remedy, since)
