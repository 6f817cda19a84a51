"""One Kubernetes cluster's API: raw JSON in and out, and one kind of error.

The client's typed models cost far more to build than the few fields that Rayflex reads.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any
from urllib.parse import quote

import msgspec

from rayflex.clients.google import Google
from rayflex.clients.google_errors import TIMEOUT, cause_of
from rayflex.inputs.validate import Json
from rayflex.model.actions import Outcome, Result
from rayflex.model.errors import Unavailable
from rayflex.model.status import Cause, Fault
from rayflex.platforms.kuberay import gke

PAGE = 500
TRIES = 5  # of a guarded write. Each of the operator's own writes in between costs one.
NAMES_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class _Page(msgspec.Struct):
    """Decoded whole, its objects would be enough to set off the garbage collector each time."""

    items: list[msgspec.Raw] | None
    metadata: Json


class KubernetesError(Unavailable):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message, cause_of(status))
        self.status = status

    @property
    def outcome(self) -> Outcome:
        """A failed precondition is 409 or 422: the next round looks again."""
        result = Result.FAILED if self.status in (400, 401, 403) else Result.UNSURE
        return Outcome(result, fault=Fault(self.cause, str(self)))


@contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except KubernetesError as error:
        if error.status not in statuses:
            raise


def path(resource: str, namespace: str = "", name: str = "", subresource: str = "") -> str:
    """Every KubeRay from 1.0 serves v1, whichever version a cluster was written in."""
    parts = [*(("namespaces", namespace) if namespace else ()), resource, name, subresource]
    root = "/apis/ray.io/v1/" if resource.startswith("ray") else "/api/v1/"
    return root + "/".join(quote(part, safe="") for part in parts if part)


def current_context(kubeconfig: str | None) -> str:
    from kubernetes import config

    with _translated("the kubeconfig"), _parsing():
        return str(config.list_kube_config_contexts(kubeconfig)[1]["name"])


def context_namespace(kubeconfig: str | None, name: str | None) -> str:
    """The one that kubectl would use."""
    from kubernetes import config

    with _translated("the kubeconfig"), _parsing():
        contexts, current = config.list_kube_config_contexts(kubeconfig)
        chosen = next((each for each in contexts if each["name"] == name), current)
        return str(chosen["context"].get("namespace") or "default")


@contextmanager
def _parsing() -> Iterator[None]:
    """The parser's own errors are of any kind, and may quote a line that holds a key."""
    from kubernetes.config import ConfigException

    try:
        yield
    except ConfigException:
        raise
    except Exception as error:
        raise ConfigException(f"the kubeconfig is malformed ({type(error).__name__})") from None


@contextmanager
def _translated(what: str) -> Iterator[None]:
    from kubernetes.client.exceptions import ApiException
    from kubernetes.config import ConfigException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except KubernetesError:
        raise
    except Unavailable as error:
        status = 403 if error.cause == Cause.PERMISSION_DENIED else 0
        raise KubernetesError(str(error), status) from None
    except ConfigException as error:
        raise KubernetesError(f"{what} cannot be used: {error}", 401) from None
    except (ApiException, HTTPError, OSError, msgspec.DecodeError) as error:
        raise KubernetesError(f"{what} could not be reached ({type(error).__name__})") from None


class Kubernetes:
    def __init__(self, context: str, kubeconfig: str | None, google: Google | None = None) -> None:
        self.context, self._kubeconfig, self._google = context, kubeconfig, google

    @cached_property
    def _client(self) -> Any:
        from kubernetes import client, config

        settings = client.Configuration()
        try:
            with _parsing():
                config.load_kube_config(
                    self._kubeconfig, self.context, settings, persist_config=False
                )
        except config.ConfigException:
            if not (self._google and (name := gke.CONTEXT.fullmatch(self.context))):
                raise
            gke.configure(settings, name, self._google)
        settings.retries = False  # a round never waits
        return client.ApiClient(settings)

    def _open(
        self, method: str, at: str, body: object, query: Json, headers: Json, timeout: float
    ) -> Any:
        request = self._client.param_serialize(
            method,
            at,
            query_params=list(query.items()),
            header_params=headers,
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            reply = self._client.call_api(*request, _request_timeout=timeout).response
        except Exception:
            # A cluster that is made again has its old name, but another address and authority.
            vars(self).pop("_client", None)
            raise
        if reply.status >= 300:
            try:
                message = str(msgspec.json.decode(reply.data)["message"])
            except (msgspec.DecodeError, KeyError, TypeError):
                message = f"Kubernetes answered {reply.status}"
                if reply.status == 404 and "limit" not in query:
                    # A proxy's, perhaps. Only the API's own word says that an object is gone.
                    raise KubernetesError(message) from None
            raise KubernetesError(message, reply.status)
        return reply

    def call(
        self,
        method: str,
        at: str,
        body: object = None,
        *,
        kind: str = "json",
        accept: str = "application/json",
        **query: object,
    ) -> Json:
        headers = {"Accept": accept, "Content-Type": f"application/{kind}"}
        with _translated(f"Kubernetes ({self.context})"):
            reply = self._open(method, at, body, query, headers, TIMEOUT)
            return msgspec.json.decode(reply.data, type=Json)

    def text(self, at: str, timeout: float, **query: object) -> str:
        with _translated(f"Kubernetes ({self.context})"):
            return str(self._open("GET", at, None, query, {}, timeout).data, errors="replace")

    def get(self, at: str) -> Json | None:
        with ignoring(404):
            return self.call("GET", at)
        return None

    def items(
        self, at: str, *, accept: str = "application/json", **selectors: str
    ) -> Iterator[Json]:
        """If a page's token has expired this raises: pages of two lists make no list."""
        query: Json = {"limit": PAGE, **selectors}
        with _translated(f"Kubernetes ({self.context})"):
            while True:
                reply = self._open("GET", at, None, query, {"Accept": accept}, TIMEOUT)
                page = msgspec.json.decode(reply.data, type=_Page)
                for item in page.items or ():
                    yield msgspec.json.decode(item, type=Json)
                if not (token := page.metadata.get("continue")):
                    return
                query["continue"] = token

    def watch(self, at: str, seconds: int, **selectors: str) -> Iterator[Json]:
        """Changes from now on, for about this long."""
        version = self.call("GET", at, accept=NAMES_ONLY, limit=1)["metadata"]["resourceVersion"]
        query = {"watch": "true", "resourceVersion": version, "timeoutSeconds": seconds} | selectors
        with _translated(f"Kubernetes ({self.context})"):
            for line in self._open("GET", at, None, query, {}, seconds + TIMEOUT):
                yield msgspec.json.decode(line, type=Json)


def edit(op: str, pointer: str, value: object) -> Json:
    """One operation of a JSON patch."""
    return {"op": op, "path": pointer, "value": value}


def json_patch(api: Kubernetes, at: str, edits: list[Json], **options: str) -> None:
    api.call("PATCH", at, edits, kind="json-patch+json", **{"fieldManager": "rayflex"} | options)


def patch_as_read(
    api: Kubernetes, at: str, edits_for: Callable[[Json | None], list[Json]], **options: str
) -> list[Json]:
    """The edits that it made. If another writes between the read and the patch, it starts again."""
    for tries_left in reversed(range(TRIES)):
        edits = edits_for(raw := api.get(at))
        if raw is None or not edits:
            break
        guard = edit("test", "/metadata/resourceVersion", raw["metadata"]["resourceVersion"])
        with ignoring(409, 422) if tries_left else nullcontext():
            json_patch(api, at, [guard, *edits], **options)
            return edits
    return []
