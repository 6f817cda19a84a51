"""A group's instance properties, as the market of one of its pools takes them."""

from rayflex.decoding.shapes import Json
from rayflex.model.cluster import Group, Pool

SPOT = {
    "provisioningModel": "SPOT",
    "preemptible": True,
    "automaticRestart": False,
    "onHostMaintenance": "TERMINATE",
}
NO_RESERVATION = {"consumeReservationType": "NO_RESERVATION"}  # a spot VM cannot use one
TIME_LIMITS = {"maxRunDuration", "terminationTime"}
OWN_MODELS = ("FLEX_START", "RESERVATION_BOUND")  # the only way to such capacity, and not spot


def in_market(properties: Json, group: Group, pool: Pool | None) -> Json:
    if pool is None:
        return properties
    own = properties.get("scheduling", {})
    if pool.spot:
        return properties | {"scheduling": own | SPOT, "reservationAffinity": NO_RESERVATION}
    if own.get("provisioningModel") in OWN_MODELS:
        return properties
    standard = own | {"provisioningModel": "STANDARD", "preemptible": False}
    standard.pop("preemptionNoticeDuration", None)
    action = standard.pop("instanceTerminationAction", "STOP")
    if TIME_LIMITS & standard.keys():
        standard["instanceTerminationAction"] = action  # only a spot VM has a default
    # Spot implies TERMINATE. On demand, an E2 must migrate, and a VM with a GPU cannot.
    if properties.get("machineType", "").startswith("e2-"):
        standard["onHostMaintenance"] = "MIGRATE"
    elif properties.get("guestAccelerators") or group.resources.get("GPU"):
        standard["onHostMaintenance"] = "TERMINATE"
    return properties | {"scheduling": standard}
