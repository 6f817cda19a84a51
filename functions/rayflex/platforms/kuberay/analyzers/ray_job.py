"""Why a RayJob or a RayService has no cluster."""

from typing import Any

from rayflex.model.status import Cause, Unknown
from rayflex.platforms.kuberay.objects.kinds import Part, read


class _OwnerStatus(Part):
    job_deployment_status: str = ""
    message: str = ""


def why_no_cluster(kind: str, raw: dict[str, Any], path: str) -> Unknown | None:
    status = read(raw.get("status") or {}, _OwnerStatus, f"{path}: a {kind}: status")
    state = status.job_deployment_status
    if state == "ValidationFailed":
        reason = f"the operator rejects its {kind}: {status.message}"
        return Unknown(reason, Cause.MISCONFIGURED, "Correct the spec.")
    if state in ("Complete", "Failed"):
        reason = f"its {kind} has ended: {state}. {status.message}"
        return Unknown(reason.strip(), Cause.SUSPENDED, "None.")
    if raw["spec"].get("suspend") is True:
        reason = f"its {kind} is suspended, as one is while it queues."
        return Unknown(reason, Cause.SUSPENDED, "None.")
    return None
