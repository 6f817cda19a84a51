"""Known failure texts, from logs, statuses and Events. The more telling come first.

A new kind of failure is one more row. A test runs each row's example.
"""

from typing import NamedTuple

from rayflex.model.status import Cause


class FailureText(NamedTuple):
    pattern: str  # within one line
    cause: str  # empty: the line is quoted, and the cause is that of whatever failed
    remedy: str
    example: str
    more: int = 0  # the lines after it that belong to it


FAILURES = [
    FailureText(
        r"Version mismatch|Ray version mismatch|was started with Ray|Python minor versions differ",
        Cause.VERSION_MISMATCH,
        "Give the head and every worker the same releases of Ray and of Python.",
        "RuntimeError: Version mismatch: The cluster was started with:",
        more=5,
    ),
    FailureText(
        r"WRONGPASS|NOAUTH|AUTH <password> called without|ERR invalid password",
        Cause.REDIS_AUTH_FAILED,
        "Give the head the user name and the password that Redis expects.",
        "RedisError: WRONGPASS invalid username-password pair or user is disabled.",
    ),
    FailureText(
        r"READONLY You can't write|OOM command not allowed|MISCONF Redis",
        Cause.REDIS_READ_ONLY,
        "Use Redis's primary, and give it enough memory and disk.",
        "Check failed: Redis error: READONLY You can't write against a read only replica.",
    ),
    FailureText(
        r"\bMOVED \d+ |CROSSSLOT|CLUSTERDOWN",
        Cause.REDIS_SHARDED,
        "Use a Redis with one shard.",
        "Check failed: Unexpected reply: MOVED 7365 10.0.0.7:6379",
    ),
    FailureText(
        r"(?i)\b(?:not|failed|unable|error)\b.{0,40}(?:connect\w* to|resolve dns for) redis"
        r"|redis_(?:async_)?context\.cc.{0,200}(?:check failed|refused|timed out|not found)",
        Cause.REDIS_UNREACHABLE,
        "Check Redis's address, and that it runs, with `rayflex check redis ADDRESS`.",
        "Could not establish connection to Redis redis:6379 (context.err = 1)",
    ),
    FailureText(
        r"40[13] Client Error: \w+ for url: https://(?:kubernetes|[\d.]+[:/])"
        r'|is forbidden: User \\?"system:serviceaccount',
        Cause.PERMISSION_DENIED,
        "Bind the pod's service account to a Role that allows this. The autoscaler gets, lists "
        "and patches pods and rayclusters.",
        "HTTPError: 403 Client Error: Forbidden for url: https://kubernetes.default:443/apis/ray.io",
    ),
    FailureText(
        r"unable to find GPU device allocation",
        Cause.MISCONFIGURED,
        "Let only Ray's container ask for the GPU. KubeRay before 1.0 copies the request to its "
        "init container: upgrade it, or set ENABLE_INIT_CONTAINER_INJECTION=false.",
        "container wait-gcs-ready unable to find GPU device allocation by scheduler",
    ),
    FailureText(
        r"[Qq]uota '\w+' exceeded|exceeded quota: ",
        Cause.QUOTA_EXCEEDED,
        "Raise that quota, or ask for less.",
        "Quota 'NVIDIA_L4_GPUS' exceeded. Limit: 8.0 in region us-central1.",
    ),
    FailureText(
        r"supports only single PodSet",
        Cause.SCHEDULING_GATED,
        "Queue only one group for new nodes: list just its accelerator under managedResources in "
        "the ProvisioningRequestConfig.",
        "the queued provisioning feature currently supports only single PodSet per request",
    ),
    FailureText(
        # Kueue gives a reason for each flavor, and one that is only busy is enough.
        r"^(?!.*insufficient unused quota).*?(?:> maximum capacity|unavailable in ClusterQueue"
        r"|untolerated taint .{0,200} in flavor|flavor \S+ doesn't match node affinity)",
        Cause.SCHEDULING_GATED,
        "It can never be admitted there. Ask for less, or give the ClusterQueue such a quota.",
        "pod set gpu: resource nvidia.com/gpu unavailable in ClusterQueue",
    ),
    FailureText(
        r"Ray head pod not found|Ray job not found|Job \S+ does not exist"
        r"|[Jj]ob supervisor actor died|actor is dead because its node has died",
        Cause.JOB_LOST,
        "Find what ended the head, and submit the job again. backoffLimit would retry it.",
        "Submitter completed but Ray job not found in RayCluster.",
    ),
    FailureText(
        r"node running low on memory|OutOfMemoryError: (?!CUDA)|Workers? .{0,40}memory pressure",
        Cause.OUT_OF_MEMORY,
        "Raise the memory limit, or run fewer tasks at once on a node.",
        "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.",
    ),
    FailureText(
        r"object store size .{0,40}exceeds /dev/shm|less than -?\d+% of total"
        r"|object store memory usage at \d+ bytes, but the minimum|object store memory size",
        Cause.MISCONFIGURED,
        "Raise the container's memory limit, or lower object-store-memory.",
        "ValueError: The configured object store size (20.0 GB) exceeds /dev/shm size (8.0 GB).",
    ),
    FailureText(
        r"No such option: --|Invalid value for '--|must all be whole numbers",
        Cause.MISCONFIGURED,
        "Correct rayStartParams, or the start command, for this release of Ray.",
        "Error: No such option: --dashboard-agent-port",
    ),
    FailureText(
        r"Autoscaler failed to detect `\w+` resources",
        Cause.MISCONFIGURED,
        "Give Ray's container a limit for it, or set num-cpus in rayStartParams.",
        "ValueError: Autoscaler failed to detect `CPU` resources for group head-group.",
    ),
    FailureText(
        r"No available node types can fulfill",
        Cause.INFEASIBLE,
        "Ask for less, or add a worker group that has that much.",
        "Error: No available node types can fulfill resource request {'CPU': 6.0}.",
    ),
    FailureText(
        r'Failed to pull image "',
        Cause.IMAGE_PULL_FAILED,
        "Check the image's name and tag, and access to its registry.",
        'Failed to pull image "caption:v3.l": not found',
    ),
    FailureText(
        r"\b0/\d+ nodes are available",
        Cause.UNSCHEDULABLE,
        "Ask for less, or add nodes that suit it.",
        "0/3 nodes are available: 3 Insufficient nvidia.com/gpu.",
    ),
    FailureText(
        r"The node was low on resource",
        Cause.EVICTED,
        "Give it requests and limits that cover what it uses.",
        "The node was low on resource: ephemeral-storage.",
    ),
    FailureText(
        r"exec format error",
        Cause.MISCONFIGURED,
        "Use an image that was built for the node's processor.",
        "exec /bin/bash: exec format error",
    ),
    FailureText(
        r"\S: command not found|executable file not found|sh: \d+: \S+ not found",
        "",
        "Install that program in the image, or call another.",
        "/bin/bash: line 1: ray: command not found",
    ),
    FailureText(
        r"ModuleNotFoundError: |ImportError: ",
        "",
        "Install the module in the image or the runtime_env, or correct the import path.",
        "ModuleNotFoundError: No module named 'scoring'",
    ),
    FailureText(
        r"No matching distribution found|ResolutionImpossible|conflicting dependencies",
        "",
        "Correct the packages in the runtime_env.",
        "ERROR: No matching distribution found for torch==9.9",
    ),
    FailureText(
        r"CUDA out of memory",
        "",
        "Use a smaller model or batch, or a GPU with more memory.",
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
    ),
    FailureText(
        r"No space left on device",
        "",
        "Give it a larger disk, or more ephemeral-storage.",
        "OSError: [Errno 28] No space left on device",
    ),
    FailureText(
        r"supervisor actor (?:failed to start within|could not be scheduled)",
        "",
        "No node has what the entrypoint asks for, or its runtime_env takes too long to install.",
        "Job supervisor actor failed to start within 900.0 seconds.",
    ),
    FailureText(
        r"Failed to connect to Ray at address",
        "",
        "Check that the head's dashboard runs, listens on 0.0.0.0, and can be reached.",
        "ConnectionError: Failed to connect to Ray at address: http://etl-head-svc:8265.",
    ),
    FailureText(
        r"(?:Failed|Unable) to connect to GCS|Timed out while waiting for GCS"
        r"|Name or service not known|Domain name not found",
        "",
        "Check the name that it asks for, DNS, and any NetworkPolicy or firewall on the way.",
        "Failed to connect to GCS at address batch-head-svc.ml.svc.cluster.local:6379 within 5 s",
    ),
    FailureText(
        r"rayflex: failed with status",
        "",
        "Read that file on the machine, and correct the command in the launcher file.",
        "startup-script: rayflex: failed with status 1: setup_commands 2; see /var/log/x.log",
    ),
    # Ray wraps an installer's error in one of its own, which only announces it.
    FailureText(
        r"\w(?:Error|Exception): (?!Run cmd\[)\S", "", "", "ValueError: the shards do not add up"
    ),
    FailureText(
        r"Check failed: |\b(?:FATAL|ERROR|[Ee]rror|panic)\b:? \S|: Permission denied|rayflex: ",
        "",
        "",
        "mkdir: cannot create directory '/tmp/ray': Permission denied",
    ),
]
