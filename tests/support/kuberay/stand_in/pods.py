"""The pods that KubeRay makes from a spec, and the specs that it rejects."""

import copy
import hashlib
import json

from tests.support.kuberay.objects import name_of

SPEC_HASH = "ray.io/upgrade-strategy-recreate-hash"
V2 = "RAY_enable_autoscaler_v2"
SIZES = ("replicas", "minReplicas", "maxReplicas", "scaleStrategy")


def spec_hash(spec, groups=None):
    """Of all but the sizes; and only of the first so many groups."""
    kept = [
        {key: value for key, value in group.items() if key not in SIZES}
        for group in spec.get("workerGroupSpecs", [])[:groups]
    ]
    rest = spec | {"workerGroupSpecs": kept, "upgradeStrategy": None}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()[:16]


def _asks_for_v2(spec):
    return spec.get("autoscalerOptions", {}).get("version") == "v2"


def rejection(spec):
    variables = spec["headGroupSpec"]["template"]["spec"]["containers"][0].get("env", [])
    has_variable = any(v["name"] == V2 and v.get("value") in ("1", "true") for v in variables)
    groups, scales = spec.get("workerGroupSpecs", []), spec.get("enableInTreeAutoscaling")
    restarts = any(g["template"]["spec"].get("restartPolicy", "Never") != "Never" for g in groups)
    times_out = any("idleTimeoutSeconds" in group for group in groups)
    faults = {
        f"{V2} needs the autoscaler": has_variable and not scales,
        "the autoscaler's version is set twice": has_variable and scales and _asks_for_v2(spec),
        "autoscaler v2 needs restartPolicy Never": scales and _asks_for_v2(spec) and restarts,
        "idleTimeoutSeconds needs v2": times_out and not (has_variable or _asks_for_v2(spec)),
        "the autoscaler cannot suspend a group": scales and any(g.get("suspend") for g in groups),
    }
    return next((fault for fault, is_there in faults.items() if is_there), None)


def is_doubtful(spec):
    policies = (
        g["template"]["spec"].get("restartPolicy") for g in spec.get("workerGroupSpecs", [])
    )
    is_v1 = spec.get("autoscalerOptions", {}).get("version") == "v1"
    return is_v1 and spec.get("enableInTreeAutoscaling") and not set(policies) <= {None, "Never"}


def _ray_start(parameters, container):
    limits = container.get("resources", {}).get("limits", {})
    derived = {"num-cpus": limits.get("cpu"), "num-gpus": limits.get("nvidia.com/gpu")}
    flags = (
        f"--{name}" if value == "true" and name != "include-dashboard" else f"--{name}={value}"
        for name, value in (derived | parameters | {"block": "true"}).items()
        if value and (value != "false" or name == "include-dashboard")
    )
    return " ".join(["ray start", *flags])


def new_pod(cluster, group, labels):
    name, whole = name_of(cluster), cluster["spec"]
    role = "head" if group["groupName"] == "headgroup" else "worker"
    spec, parameters = copy.deepcopy(group["template"]["spec"]), group.get("rayStartParams", {})
    container, variables = spec["containers"][0], {"RAY_NODE_TYPE_NAME": group["groupName"]}
    scales, storage = whole.get("enableInTreeAutoscaling"), whole.get("gcsFaultToleranceOptions")
    if scales and _asks_for_v2(whole):
        spec["restartPolicy"] = "Never"
        variables |= {V2: "true"} if role == "head" else {}
    if role == "head":
        parameters = parameters | {"head": "true"} | ({"no-monitor": "true"} if scales else {})
        spec["containers"] += [{"name": "autoscaler", "image": "ray"}] if scales else []
    if storage and role == "head":
        variables["RAY_REDIS_ADDRESS"] = storage.get("redisAddress", "")
        variables["RAY_external_storage_namespace"] = cluster["metadata"]["uid"]
    elif storage:
        variables["RAY_gcs_rpc_server_reconnect_timeout_s"] = "600"
    variables["KUBERAY_GEN_RAY_START_CMD"] = _ray_start(parameters, container)
    own_name = {"fieldRef": {"fieldPath": "metadata.name"}}
    container["env"] = [
        *container.get("env", []),
        {"name": "RAY_CLOUD_INSTANCE_ID", "valueFrom": own_name},
        *({"name": key, "value": value} for key, value in variables.items()),
    ]
    own = {"ray.io/cluster": name, "ray.io/group": group["groupName"], "ray.io/node-type": role}
    metadata = {
        "generateName": f"{name}-{group['groupName']}-{role}-",
        "labels": labels | group["template"].get("metadata", {}).get("labels", {}) | own,
    }
    if "upgradeStrategy" in whole:
        metadata["annotations"] = {SPEC_HASH: spec_hash(whole)}
    return {"metadata": metadata, "spec": spec}
