"""What a RayCluster's GCS asks of a caller, and where its head keeps that."""

from rayflex.platforms.kuberay.objects.head_settings import HeadSettings, Kept, Source
from rayflex.platforms.kuberay.objects.spec import ClusterSpec

TLS_FILES = {
    "RAY_TLS_CA_CERT": "ca.crt",
    "RAY_TLS_SERVER_CERT": "tls.crt",
    "RAY_TLS_SERVER_KEY": "tls.key",
}
LONGEST_NAME = 50  # the operator keeps the end of a longer one


def token_source(name: str, spec: ClusterSpec, head: HeadSettings) -> Source:
    if own := head.variable("RAY_AUTH_TOKEN") or head.file("RAY_AUTH_TOKEN_PATH"):
        return None if head.variable("RAY_AUTH_MODE") == "disabled" else own
    options = spec.auth_options
    if options.enable_k8s_token_auth:
        return None  # GCS takes Kubernetes' own tokens, and ours would open far more than Ray
    if options.mode != "token":
        return Kept() if head.variable("RAY_AUTH_MODE") == "token" else None
    short = name[-LONGEST_NAME:]
    short = short if short[:1].isalpha() else f"r{short[1:]}"
    return Kept("secrets", options.secret_name or short, "auth_token")


def tls_sources(name: str, spec: ClusterSpec, head: HeadSettings) -> list[Source]:
    """The authority, a certificate and its key; or nothing, without TLS."""
    if spec.tls_options.enabled:
        return [Kept("secrets", f"ray-worker-secret-{name}", key) for key in TLS_FILES.values()]
    if str(head.variable("RAY_USE_TLS")).lower() in ("1", "true"):
        return [head.file(variable) or Kept() for variable in TLS_FILES]
    return []
