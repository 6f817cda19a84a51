"""A group's instance properties, as the market of one of its pools takes them."""

from rayflex.inputs.validate import Json
from rayflex.model.cluster import Group, Pool
from rayflex.model.enrolment import Template
from rayflex.platforms.compute.launcher.node_config import as_map

SPOT = {
    "provisioningModel": "SPOT",
    "preemptible": True,
    "automaticRestart": False,
    "onHostMaintenance": "TERMINATE",
}
NO_RESERVATION = {"consumeReservationType": "NO_RESERVATION"}  # a spot VM cannot use one
TIME_LIMITS = {"maxRunDuration", "terminationTime"}
OWN_MODELS = ("FLEX_START", "RESERVATION_BOUND")  # the only way to such capacity, and not spot


def has_own_model(properties: Json) -> bool:
    return as_map(properties.get("scheduling")).get("provisioningModel") in OWN_MODELS


def _cannot_migrate(properties: Json, group: Group) -> bool:
    has_gpu = properties.get("guestAccelerators") or group.resources.get("GPU")
    return bool(has_gpu) and not properties.get("machineType", "").startswith("e2-")


def in_market(template: Template, group: Group, pool: Pool | None) -> Json:
    properties = template.properties
    own = properties.get("scheduling", {})
    if pool is None and _cannot_migrate(properties, group) and not template.instance_template:
        return properties | {"scheduling": {"onHostMaintenance": "TERMINATE"} | own}
    if pool is None:
        return properties
    if pool.spot:
        return properties | {"scheduling": own | SPOT, "reservationAffinity": NO_RESERVATION}
    if has_own_model(properties):
        return properties
    standard = own | {"provisioningModel": "STANDARD", "preemptible": False}
    standard.pop("preemptionNoticeDuration", None)
    action = standard.pop("instanceTerminationAction", "STOP")
    if TIME_LIMITS & standard.keys():
        standard["instanceTerminationAction"] = action  # only a spot VM has a default
    # Spot implies TERMINATE. On demand, an E2 must migrate, and a VM with a GPU cannot.
    if properties.get("machineType", "").startswith("e2-"):
        standard["onHostMaintenance"] = "MIGRATE"
    elif _cannot_migrate(properties, group):
        standard["onHostMaintenance"] = "TERMINATE"
    return properties | {"scheduling": standard}
