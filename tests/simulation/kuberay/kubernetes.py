"""Kubernetes' API in memory: what Rayflex and the stand-ins use of it."""

import itertools
from collections import defaultdict
from urllib.parse import unquote

import msgspec

from rayflex.model.times import format_time
from rayflex.platforms.kuberay.api import KubernetesError


def _copy(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def _selected(labels, selector):
    for term in filter(None, selector.split(",")):
        key, equals, value = term.partition("=")
        if (
            (labels.get(key[:-1]) == value)
            if key.endswith("!")
            else (labels.get(key) != value if equals else key not in labels)
        ):
            return False
    return True


def _patched(target, operations):
    for operation in operations:
        *parents, last = (key.replace("~1", "/") for key in operation["path"].split("/")[1:])
        place = target
        for key in parents:
            place = place[int(key) if isinstance(place, list) else key]
        if operation["op"] == "add":
            place[last] = operation["value"]
        elif place.get(last) != operation["value"]:
            raise KubernetesError("the test failed", 422)
    return target


class MemoryKubernetes:
    context = "test"

    def __init__(self, clock):
        self.clock, self.on_change = clock, lambda resource, verb, metadata: None
        self.objects, self._serial = defaultdict(dict), itertools.count(1)

    def _parse(self, at):
        parts = [unquote(part) for part in at.partition("/v1/")[2].split("/")]
        namespace, parts = (
            (parts[1], parts[2:]) if parts[0] == "namespaces" and parts[2:] else ("", parts)
        )
        return namespace, *[*parts, "", ""][:3]

    def _now(self, later=0):
        return format_time(int(self.clock() + later)).replace(".000", "")

    def get(self, at):
        namespace, resource, name, _ = self._parse(at)
        return _copy(self.objects[resource].get((namespace, name)))

    def text(self, at, timeout, **query):
        return "ModuleNotFoundError: No module named 'app'"

    def items(self, at, *, accept="", labelSelector="", fieldSelector=""):
        namespace, resource, *_ = self._parse(at)
        field, _, value = fieldSelector.partition("=")
        outer, _, inner = field.partition(".")
        return _copy(
            [
                item
                for (own, _), item in sorted(self.objects[resource].items())
                if namespace in ("", own)
                and _selected(item["metadata"].get("labels") or {}, labelSelector)
                and (not field or item.get(outer, {}).get(inner) == value)
            ]
        )

    def call(self, method, at, body=None, *, kind="json", **query):
        namespace, resource, name, part = self._parse(at)
        objects, body = self.objects[resource], _copy(body)
        if method == "POST":
            return self._create(namespace, resource, body)
        if (old := objects.get((namespace, name))) is None:
            raise KubernetesError(f"{name} is not found", 404)
        new, given = _copy(old), body.get("metadata", {}) if isinstance(body, dict) else {}
        if given.get("resourceVersion") not in (None, old["metadata"]["resourceVersion"]):
            raise KubernetesError("the object has been modified", 409)
        if method == "DELETE":
            if (body or {}).get("preconditions", {}).get("uid") not in (
                None,
                old["metadata"]["uid"],
            ):
                raise KubernetesError("the uid does not match", 409)
            if (
                not old.get("spec", {}).get("nodeName")
                or (body or {}).get("gracePeriodSeconds") == 0
            ):
                self.on_change(resource, "delete", objects.pop((namespace, name))["metadata"])
                return old
            new["metadata"].setdefault("deletionTimestamp", self._now(30))
        elif kind == "json-patch+json":
            _patched(new, body)
        elif part == "status":
            status = new.setdefault("status", {})
            # Conditions merge by their type, except in a whole update.
            conditions = [
                *status.get("conditions", []) * (method != "PUT"),
                *body["status"].get("conditions", []),
            ]
            status |= body["status"] | {
                "conditions": list({c["type"]: c for c in conditions}.values())
            }
        if new != old:
            new["metadata"]["resourceVersion"] = str(next(self._serial))
            new["metadata"]["generation"] += new.get("spec") != old.get("spec")
            objects[namespace, name] = new
            self.on_change(resource, "update", new["metadata"])
        return new

    def _create(self, namespace, resource, body):
        serial, metadata = next(self._serial), body["metadata"]
        metadata.setdefault("name", f"{metadata.get('generateName')}{serial:05}")
        if (namespace, metadata["name"]) in self.objects[resource]:
            raise KubernetesError("it already exists", 409)
        metadata |= {"uid": f"uid-{serial}", "resourceVersion": str(serial), "generation": 1}
        metadata |= {
            "creationTimestamp": self._now(),
            **({"namespace": namespace} if namespace else {}),
        }
        if resource == "pods":
            body["status"] = {"phase": "Pending"}
        self.objects[resource][namespace, metadata["name"]] = body
        self.on_change(resource, "create", metadata)
        return _copy(body)
