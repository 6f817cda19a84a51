"""The body of one slice's launch: a node, or a queued resource with the node in it."""

from importlib.resources import files
from shlex import quote

from msgspec.structs import replace

from rayflex.clients.google import Google
from rayflex.inputs.validate import Json
from rayflex.model.actions import Launch
from rayflex.model.cluster import FIRST_HOST, Policy, Pool, pool_key
from rayflex.model.enrolment import Enrolment, Reserved
from rayflex.model.ledger import Intent
from rayflex.platforms.compute.launch.request import SCRIPT_KEY, worker_labels
from rayflex.platforms.compute.launch.startup_script import exports, resources_text, startup_script
from rayflex.platforms.compute.launcher.tpu_nodes import is_spot
from rayflex.platforms.compute.tpu import hosts

FIRST_HOST_VARIABLES = "first_host_variables"
RESERVED_WAIT = 180.0  # a request queues for a full reservation too, while the next pool may do


def node_request(enrolment: Enrolment, action: Launch, intent: Intent, google: Google) -> Json:
    node, pool = dict(enrolment.templates[action.group].properties), intent.pool
    labels = worker_labels(enrolment, action.group) | {hosts.LAUNCH_LABEL: intent.id}
    metadata = {"enable-guest-attributes": "TRUE"} | node.get("metadata", {})
    metadata[SCRIPT_KEY] = _script(enrolment, action, intent, google, metadata.get(SCRIPT_KEY, ""))
    if pool and pool.spot:
        node["schedulingConfig"] = {"spot": True}
    elif pool and (pool.other or is_spot(node)):
        node.pop("schedulingConfig", None)
    if pool and pool.other:
        policy = enrolment.cluster.policy
        metadata |= {hosts.MARKET_KEY: pool.other, hosts.WAIT_KEY: f"{_wait(pool, policy):.0f}"}
        metadata |= {} if pool.reservation else {hosts.RUN_KEY: f"{policy.run_duration:.0f}"}
    return node | {"labels": node.get("labels", {}) | labels, "metadata": metadata}


def queued_request(enrolment: Enrolment, group: str, pool: Pool, name: str, node: Json) -> Json:
    """As gcloud words it: the request names the market, and its node does not."""
    policy, parent = enrolment.cluster.policy, f"projects/{enrolment.project}/locations/{pool.zone}"
    body = {
        "tpu": {"nodeSpec": [{"parent": parent, "nodeId": name, "node": node}]},
        "queueingPolicy": {"validUntilDuration": f"{_wait(pool, policy):.0f}s"},
    }
    if not pool.reservation:
        duration = {"maxRunDuration": f"{policy.run_duration:.0f}s"}
        return body | {"provisioningModel": "FLEX_START", "runDuration": duration}
    owner, _, reservation = pool.reservation.rpartition("/")
    path = f"projects/{owner or enrolment.project}/locations/{pool.zone}/reservations/{reservation}"
    if enrolment.reserved.get(pool_key(group, pool), Reserved()).is_bound:
        return body | {"provisioningModel": "RESERVATION_BOUND", "reservationName": path}
    return body | {"reservationName": path}


def _wait(pool: Pool, policy: Policy) -> float:
    """No request is granted at once, so each gets some time."""
    return RESERVED_WAIT if pool.reservation else max(policy.queue_timeout, RESERVED_WAIT)


def _script(enrolment: Enrolment, action: Launch, intent: Intent, google: Google, own: str) -> str:
    """Ray finds a host's place in its slice by itself, and the resources that no file names."""
    group = next(group for group in enrolment.cluster.groups if group.name == action.group)
    given = {name: n for name, n in group.resources.items() if name not in group.detected}
    any_host = replace(
        group,
        resources={name: n for name, n in given.items() if not FIRST_HOST.fullmatch(name)},
        labels={key: v for key, v in group.labels.items() if not key.startswith("ray.io/tpu-")},
    )
    first_host = exports({"RAY_OVERRIDE_RESOURCES": resources_text(given)})
    name = hosts.slice_name(intent.names[0])
    lines = [
        files(__package__).joinpath("host.sh").read_text(),
        f"slice={quote(name)} slice_id={hosts.host_id(name, intent.id)}",
        f"{FIRST_HOST_VARIABLES}={quote(first_host)}",
        'step "finding its place in the slice" join_slice',
    ]
    return startup_script(enrolment, any_host, action, google, own, lines)
