"""Reading raw Kubernetes objects."""


def name_of(item):
    return item["metadata"]["name"]


def label(item, key):
    return (item["metadata"].get("labels") or {}).get(key)


def annotation(item, key):
    return (item["metadata"].get("annotations") or {}).get(key)


def condition(item, type):
    return next((c for c in item.get("status", {}).get("conditions", []) if c["type"] == type), {})


def holds(item, type):
    return condition(item, type).get("status") == "True"


def is_head(pod):
    return label(pod, "ray.io/node-type") == "head"
