"""The values that a RayCluster keeps in Secrets and ConfigMaps. Reading them is opt-in."""

import base64
import time

from rayflex.clients.gcs.credentials import Credentials, Keyring, Tls
from rayflex.clients.google import SECRET_KEPT
from rayflex.inputs.validate import Json
from rayflex.model.errors import Unavailable
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.gcs_auth import tls_sources, token_source
from rayflex.platforms.kuberay.objects.head_settings import Kept, Source
from rayflex.platforms.kuberay.objects.ray_cluster import RayCluster


class Secrets:
    """A refusal is kept too: a busy cluster is probed every few seconds, and each is audited."""

    def __init__(self, api: Kubernetes, keyring: Keyring) -> None:
        self._api, self._keyring = api, keyring
        self._kept: dict[tuple[str, str], tuple[float, Json]] = {}

    def read(self, ray: RayCluster, source: Source) -> str | None:
        """Empty if it is not set; None if it cannot be read."""
        if not isinstance(source, Kept):
            return source or ""
        if not source.name:
            return None
        # A cluster made again under the same name has a new token.
        key = ray.metadata.uid, path(source.resource, ray.metadata.namespace, source.name)
        now = time.monotonic()
        kept = {k: entry for k, entry in dict(self._kept).items() if now < entry[0] + SECRET_KEPT}
        if key not in kept:
            try:
                if (found := self._api.get(key[1])) is None:
                    return None  # it may be about to be made
            except KubernetesError as error:
                if error.status != 403:
                    raise
                found = {}
            self._kept = kept = kept | {key: (now, found.get("data") or {})}
        text: str | None = kept[key][1].get(source.key)
        is_encoded = text and source.resource == "secrets"
        return base64.b64decode(text or "").decode(errors="replace") if is_encoded else text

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
