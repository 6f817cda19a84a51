"""The drill's launch: a worker's, less Ray and a cluster's labels."""

from shlex import quote

from rayflex.clients.compute.instances import OWN_LABEL, SPOT_SHUTDOWN
from rayflex.clients.google import Google
from rayflex.inputs.validate import Json
from rayflex.model.control import Drill
from rayflex.platforms.compute.launch.markets import NO_RESERVATION, SPOT
from rayflex.platforms.compute.launch.request import SCRIPT_KEY
from rayflex.platforms.compute.launch.startup_script import notice_script
from rayflex.platforms.compute.launcher.node_config import SCOPE, interface_in
from rayflex.settings import Settings

MACHINE_TYPE = "e2-highcpu-2"  # the smallest whose price can be worked out from Google's list
IMAGE = "projects/debian-cloud/global/images/family/debian-13"
BOOTED = "rayflex: the drill waits for its notice"


def _script(google: Google) -> str:
    """It has no secret to print, so all goes to the serial console, where the drill reads it."""
    lines = (
        "#!/bin/bash",
        'exec >>"${RAYFLEX_LOG:-/dev/ttyS0}" 2>&1',
        f"setsid --fork bash -c {quote(notice_script(google, SPOT_SHUTDOWN))}",
        f"echo {quote(BOOTED)}",
    )
    return "\n".join([*lines, ""])


def _network(settings: Settings, worker: Json) -> Json:
    """The worker's, or with no worker the functions' own subnet."""
    if interfaces := worker.get("networkInterfaces"):
        return {key: to for key, to in interfaces[0].items() if key in ("network", "subnetwork")}
    subnet = settings.subnetwork
    if "/" not in subnet:
        subnet = f"projects/{settings.project}/regions/{settings.region}/subnetworks/{subnet}"
    return {"subnetwork": subnet}


def drill_request(
    drill: Drill, settings: Settings, google: Google, worker: Json, *, external_ip: bool
) -> Json:
    """With that worker's subnet and network tags, the VM meets the firewall as workers do."""
    metadata = {SCRIPT_KEY: _script(google), "block-project-ssh-keys": "TRUE"}
    ending = {"instanceTerminationAction": "DELETE", "maxRunDuration": {"seconds": drill.lifetime}}
    return {
        "count": 1,
        "minCount": 1,
        "perInstanceProperties": {drill.name: {}},
        "instanceProperties": {
            "machineType": MACHINE_TYPE,
            "labels": {OWN_LABEL: "drill"},
            "disks": [
                {"boot": True, "autoDelete": True, "initializeParams": {"sourceImage": IMAGE}}
            ],
            "networkInterfaces": [
                interface_in(_network(settings, worker), is_external=external_ip)
            ],
            "tags": worker.get("tags", {}),
            "serviceAccounts": [{"email": settings.worker_account, "scopes": [SCOPE]}],
            "scheduling": SPOT | ending,
            "reservationAffinity": NO_RESERVATION,
            "metadata": {"items": [{"key": k, "value": v} for k, v in metadata.items()]},
        },
    }
