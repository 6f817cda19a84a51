"""The body of a bulk launch."""

from rayflex.clients.compute import instances
from rayflex.clients.google import Google
from rayflex.inputs.validate import Json
from rayflex.model.actions import Launch
from rayflex.model.enrolment import Enrolment
from rayflex.model.ledger import Intent
from rayflex.platforms.compute.launch.markets import in_market
from rayflex.platforms.compute.launch.startup_script import startup_script

SCRIPT_KEY = "startup-script"


def worker_labels(enrolment: Enrolment, group: str) -> dict[str, str]:
    cluster = enrolment.cluster.name
    return {
        instances.CLUSTER_LABEL: cluster,
        "ray-node-name": f"ray-{cluster}-worker",
        instances.ROLE_LABEL: "worker",
        instances.GROUP_LABEL: group,
        instances.STATUS_LABEL: "setting-up",
        instances.OWN_LABEL: instances.LAUNCHED,
        instances.HEAD_ZONE_LABEL: enrolment.zone,
    }


def launch_request(enrolment: Enrolment, action: Launch, intent: Intent, google: Google) -> Json:
    template = enrolment.templates[action.group]
    group = next(g for g in enrolment.cluster.groups if g.name == action.group)
    labels = template.properties.get("labels", {}) | worker_labels(enrolment, group.name)
    metadata = {"enable-guest-attributes": "TRUE"}  # by which a failed set-up names its step
    metadata |= instances.read_metadata(template.properties)
    own_script = metadata.get(SCRIPT_KEY, "")
    metadata[SCRIPT_KEY] = startup_script(enrolment, group, action, google, own_script)
    items = [{"key": key, "value": value} for key, value in metadata.items()]
    body = {
        "count": len(intent.names),
        "minCount": min(intent.least, len(intent.names)),
        "perInstanceProperties": {name: {} for name in intent.names},
        "instanceProperties": in_market(enrolment, group, intent.pool)
        | {"labels": labels, "metadata": {"items": items}},
    }
    if template.instance_template:
        body["sourceInstanceTemplate"] = template.instance_template
    return body
