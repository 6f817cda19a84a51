"""Whether the operator would make another head, and nothing would run twice on it."""

from collections.abc import Iterator

from rayflex.model.errors import BadInput
from rayflex.model.status import Severity
from rayflex.platforms.kuberay.analyzers.bundle import Bundle
from rayflex.platforms.kuberay.analyzers.ray_cluster import rejected_spec
from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.platforms.kuberay.objects.kinds import OPERATOR, read, stated
from rayflex.platforms.kuberay.objects.ray_job import RayJob
from rayflex.platforms.kuberay.objects.unsupported import NO_NEW_HEAD, is_a_jobs

TWICE = "could run twice, since KubeRay submits a job again that a new head does not know."


def objections(api: Kubernetes, bundle: Bundle) -> Iterator[str]:
    ray, theirs = bundle.ray, bundle.ray.status.conditions
    if ray.metadata.says(NO_NEW_HEAD):
        yield f"under {NO_NEW_HEAD}, the operator makes no other."
    if is_a_jobs(ray.metadata):
        yield f"its job {TWICE}"
    if ray.spec and ray.spec.managed_by != OPERATOR:
        yield f"{ray.spec.managed_by} owns this cluster."
    if any(f.severity is Severity.ERROR for f in rejected_spec(bundle)):
        yield "the operator rejects its spec."
    if bundle.head and not bundle.head.is_ready and stated(theirs, "HeadPodReady").holds:
        yield "the operator still calls it ready, so it may not be running."
    try:
        listed = api.items(path("rayjobs", ray.metadata.namespace))
        jobs = [read(raw, RayJob, "a RayJob") for raw in listed]
    except (KubernetesError, BadInput) as error:
        if getattr(error, "status", 0) != 404:
            yield f"the RayJobs that may use it cannot be listed: {error}"
        return
    for job in jobs:
        if job.uses == ray.cluster.name and job.ended is None:
            yield f"the RayJob {job.metadata.name} {TWICE}"
