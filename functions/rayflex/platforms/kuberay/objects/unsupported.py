"""What in a RayCluster stands in the way of `manage`, or changes what a user should do."""

from collections.abc import Iterator, Sequence

from rayflex.model.cluster import obstacle
from rayflex.model.status import Cause, Finding, Severity
from rayflex.platforms.kuberay.objects.group_resources import has_unknown_resources
from rayflex.platforms.kuberay.objects.kinds import OPERATOR, OWNER_LABEL, Metadata, stated
from rayflex.platforms.kuberay.objects.spec import ClusterSpec, ClusterStatus

KUEUE_LABEL = "kueue.x-k8s.io/queue-name"
NO_NEW_HEAD = "ray.io/disable-provisioned-head-restart"
RAYS_OWN = ("enableInTreeAutoscaling", "rayStartParams")  # the obstacles that a handover removes


def obstacles(
    metadata: Metadata, spec: ClusterSpec, ancestors: Sequence[Metadata], unread: str, is_made: bool
) -> Iterator[Finding]:
    if unread:
        message = f"those that it inherits, such as a spend cap, cannot be read: {unread}"
        yield obstacle("annotations", message, "Bind the role rayflex-manage.")
    if unknown := [g.group_name for g in spec.worker_group_specs if has_unknown_resources(g)]:
        message = f"only its pods' shell can tell the resources of group {', '.join(unknown)}."
        yield obstacle("resources", message, "Write them without a variable.")
    restart = "then restart Ray. For the exact steps: rayflex handover " + metadata.name
    if spec.enable_in_tree_autoscaling:
        remedy = f'Set it to false, and no-monitor: "true" in the head\'s rayStartParams; {restart}'
        yield obstacle(RAYS_OWN[0], "Ray's own autoscaler owns the count.", remedy)
    elif str(spec.head_group_spec.ray_start_params.get("no-monitor")).lower() != "true":
        remedy = f'Add no-monitor: "true" to the head\'s rayStartParams; {restart}'
        yield obstacle(RAYS_OWN[1], "the head runs Ray's own monitor.", remedy)
    if any(KUEUE_LABEL in each.labels for each in (metadata, *ancestors)):
        yield obstacle(KUEUE_LABEL, "Kueue owns the count.", "Use assist.")
    if spec.managed_by != OPERATOR:
        yield obstacle("managedBy", f"{spec.managed_by} owns this cluster.", "Use assist.")
    if spec.auth_options.enable_k8s_token_auth:
        message = "GCS takes only Kubernetes' own tokens, and Rayflex sends it none."
        yield obstacle("enableK8sTokenAuth", message, "Use a token in a Secret, or use observe.")
    # From 1.1 the operator labels a job's cluster, and leaves its counts alone.
    if is_made and metadata.uid and is_a_jobs(metadata) and not metadata.label(OWNER_LABEL):
        message = "KubeRay 1.0 sets a job's replicas back, and then deletes arbitrary pods."
        yield obstacle("RayJob", message, "Upgrade KubeRay to 1.1 or later, or use assist.")


def is_a_jobs(metadata: Metadata) -> bool:
    return metadata.owner is not None and metadata.owner.kind == "RayJob"


def advice(metadata: Metadata, spec: ClusterSpec) -> Iterator[Finding]:
    """For a cluster that Ray's autoscaler does not scale."""
    schedulers = {group.template.spec.scheduler_name for group in spec.worker_group_specs}
    is_labelled = any(key.startswith("volcano.sh/") for key in metadata.labels)
    if is_labelled or "volcano" in (*schedulers, metadata.label("ray.io/scheduler-name")):
        yield Finding(
            Cause.SCHEDULING_GATED,
            Severity.INFO,
            metadata.name,
            "Without Ray's autoscaler, the operator has Volcano place all of `replicas` together, "
            "so a scale-up comes whole or not at all.",
            "To grow in smaller steps, set the policy upscaling_speed=1.",
        )


def remedies(metadata: Metadata, spec: ClusterSpec, status: ClusterStatus) -> dict[str, str]:
    found: dict[str, str] = {
        Cause.PERMISSION_DENIED: "Bind the role rayflex-secrets in its namespace. If it uses the "
        "installation's token, name it in RAYFLEX_TOKEN_FOR instead."
    }
    if spec.auth_options.enable_k8s_token_auth:
        found[Cause.PERMISSION_DENIED] = (
            "With authOptions.enableK8sTokenAuth, Rayflex cannot read GCS. Use a token in a Secret."
        )
    if spec.network_policy and spec.network_policy.mode != "DenyAllEgress":
        found[Cause.GCS_UNREACHABLE] = (
            "Its spec.networkPolicy admits only its own pods. Add an ingress rule there for the "
            "head's GCS port, from the functions' subnet."
        )
    if stated(status.conditions, "RayClusterProvisioned").holds:
        if metadata.says(NO_NEW_HEAD):
            again = "Submit the job again." if is_a_jobs(metadata) else "Remove the annotation."
            found[Cause.HEAD_MISSING] = f"Under {NO_NEW_HEAD}, the operator makes no other. {again}"
        elif is_a_jobs(metadata):
            found[Cause.HEAD_MISSING] = (
                "KubeRay 1.5 makes no other head for a job: submit the job again. Other releases "
                "should make one: check that the operator runs."
            )
    return found
