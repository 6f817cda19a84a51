"""The values that a RayCluster keeps in Secrets and ConfigMaps. Reading them is opt-in."""

from threading import Lock
from typing import Any

from cachetools import TTLCache, cached

from rayflex.clients.gcs.credentials import Credentials, Keyring, Tls
from rayflex.clients.google import SECRET_KEPT, secret_text
from rayflex.inputs.validate import Json
from rayflex.model.errors import Unavailable
from rayflex.platforms.kuberay.api import Kubernetes, ignoring, path
from rayflex.platforms.kuberay.objects.gcs_auth import tls_sources, token_source
from rayflex.platforms.kuberay.objects.head_settings import Kept, Source
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster


class Secrets:
    """A refusal is kept too: a busy cluster is probed every few seconds, and each is audited."""

    def __init__(self, api: Kubernetes, keyring: Keyring) -> None:
        self._api, self._keyring = api, keyring
        self._data = cached(TTLCache[Any, Json](4096, SECRET_KEPT), lock=Lock())(self._fetch)

    def _fetch(self, uid: str, at: str) -> Json:
        """A cluster that is made again has a new uid, and a new token under the same name."""
        with ignoring(403):
            return self._api.call("GET", at).get("data") or {}
        return {}

    def read(self, ray: RayCluster, source: Source) -> str | None:
        """Empty if it is not set; None if it cannot be read."""
        if not isinstance(source, Kept):
            return source or ""
        at = path(source.resource, ray.metadata.namespace, source.name)
        text = None
        with ignoring(404):  # it may be about to be made
            text = self._data(ray.metadata.uid, at).get(source.key) if source.name else None
        return secret_text(text, source.name) if text and source.resource == "secrets" else text

    def token(self, ray: RayCluster) -> str:
        """The cluster's own, else the installation's. A GCS without one rejects any token."""
        source = token_source(ray.cluster.name, ray.spec, ray.head) if ray.spec else None
        own = self.read(ray, source)
        return self._keyring.token(ray.cluster.key) if own is None else own.strip()

    def credentials(self, ray: RayCluster) -> Credentials:
        sources = tls_sources(ray.cluster.name, ray.spec, ray.head) if ray.spec else []
        files = [text for source in sources if (text := self.read(ray, source))]
        tls = Tls(*files) if len(files) == 3 else self._keyring.tls() if sources else None
        if sources and tls is None:
            raise Unavailable(
                "GCS takes only TLS, and its certificates cannot be read. Let Rayflex read their "
                "Secret, or set RAY_USE_TLS and its files."
            )
        return Credentials(self.token(ray), tls)
