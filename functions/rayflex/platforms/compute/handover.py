"""The steps that hand a VM cluster's scaling to Rayflex, or back; and what a release leaves."""

import shlex
from collections.abc import Iterator, Sequence

from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Handover, Released, Step
from rayflex.model.enrolment import Enrolment
from rayflex.model.keepalive import ASSIGNMENTS, SETTING
from rayflex.model.machines import Machine
from rayflex.platforms.compute.dump import NO_PROJECT
from rayflex.platforms.compute.launch.head_script import OWN_SCRIPT_KEY
from rayflex.platforms.compute.launcher.file import LauncherFile
from rayflex.platforms.compute.launcher.head_start import DEFAULT
from rayflex.platforms.compute.launcher.unsupported import RAYS_OWN, has_token_in
from rayflex.rules import wording
from rayflex.rules.handover import rest_of_mode

AUTOSCALER = "--autoscaling-config=~/ray_bootstrap_config.yaml"
RESTART = (
    "Apply your launcher file. This RESTARTS RAY: running jobs and actors are lost, and the "
    "workers are cut off and replaced."
)
# Without this, the dashboard and the metrics look for the older autoscaler's report.
V2 = '"enable_autoscaler_v2": true'
SYSTEM_CONFIG = f"--system-config='{{{V2}}}'"
# Ray's default, with these in place of its autoscaler.
HEAD_START = f"""head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;$keepalive
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=0.0.0.0
    --no-monitor {SYSTEM_CONFIG}
"""
KEEP_ALIVE = Step(
    f"Put `export {ASSIGNMENTS};` before that `ray start`, unless you have a value of your own. "
    "Plain tasks then come back sooner from a lost worker. The workers that Rayflex starts have it."
)
TO_RAY = Step(
    f"In head_start_ray_commands, replace --no-monitor with {AUTOSCALER} and take "
    "enable_autoscaler_v2 out of any --system-config"
)
WITHDRAW = "Delete each; a TPU slice with `gcloud compute tpus queued-resources delete`."
GRANT = Step('If Rayflex is deployed, set vm_access = "manage" in its Terraform, and apply it.')


def head_start_lines(*, keepalive: bool) -> str:
    return HEAD_START.replace("$keepalive", f" export {ASSIGNMENTS};" * keepalive)


def grant(enrolment: Enrolment, folder: str) -> Step:
    lists = "compute_projects and tpu_projects" if enrolment.has_tpus else "compute_projects"
    place = f"{folder}/main.tf" if folder else "Rayflex's Terraform"
    return Step(
        f'In {place}, set vm_access = "{enrolment.cluster.mode}". Any {lists} there must have '
        f"{enrolment.project}. {rest_of_mode(folder, enrolment.cluster.mode)}Then apply it:",
        shlex.join(["rayflex", "deploy", folder]) if folder else "terraform apply",
    )


def parts(cluster: Cluster, enrolment: Enrolment, *, back: bool) -> Handover:
    mode, file = "observe" if back else "manage", enrolment.file or "cluster.yaml"
    enroll = shlex.join(["rayflex", "enroll", file, "--mode", mode, *enrolment.options])
    ray_up = Step(RESTART, shlex.join(["ray", "up", file]))
    if back:
        stop = (Step("Stop Rayflex from scaling.", enroll),) if cluster.mode is Mode.MANAGE else ()
        changes = (*stop, TO_RAY, ray_up, Step("Enroll the changed file.", enroll))
        return Handover((), GRANT, () if cluster.scales_itself else changes, stop)
    others = tuple(o for o in cluster.obstacles if o.subject != RAYS_OWN)
    set_mode = (Step("Enroll your launcher file.", enroll),)
    has_own = len(others) < len(cluster.obstacles)
    way_in = (*_to_rayflex(enrolment.head_words), ray_up, *set_mode)
    return Handover(others, GRANT, way_in if has_own else (), set_mode)


def _to_rayflex(words: Sequence[str]) -> Iterator[Step]:
    """`words` are the enrolment's `head_words`, which one from an earlier release lacks."""
    lines = head_start_lines(keepalive=SETTING not in words)
    if DEFAULT in words:
        yield Step("Your launcher file leaves the head's start to Ray. Add these lines.", "", lines)
        return
    flags = [flag for flag in ("--no-monitor", SYSTEM_CONFIG) if flag.split("=")[0] not in words]
    edits = {
        "remove --autoscaling-config=…": "--autoscaling-config" in words or not words,
        "write --port for --redis-port": "--redis-port" in words,
        f"add {' '.join(flags)}": bool(flags),
        f"see that its --system-config has {V2}": "--system-config" in words,
    }
    what = "; ".join(edit for edit, fits in edits.items() if fits)
    yield Step(f"Change the `ray start` in head_start_ray_commands: {what}")
    if SETTING not in words:
        yield KEEP_ALIVE
    if not words:
        yield Step("If the file has no such key, add these lines instead.", "", lines)


def first_steps(file: LauncherFile, path: str) -> Iterator[Step]:
    """For a file that may not be enrolled yet."""
    if file.provider.project_id == NO_PROJECT:
        yield Step("Set provider.project_id in the file.")
    what, flags = "Enroll it, so that Rayflex watches the cluster.", []
    if has_token_in(file):
        what += " SECRET is the secret that holds Ray's token."
        flags += ["--token-secret", "SECRET"]
    if flags or file.file_mounts:
        what += " ACCOUNT is the workers' service account, such as Terraform's worker_account."
        flags += ["--worker-account", "ACCOUNT"]
    yield Step(what, shlex.join(["rayflex", "enroll", path, *flags]))


def left_behind(
    enrolment: Enrolment, machines: Sequence[Machine], ordered: int, restarted: Sequence[str]
) -> list[str]:
    ours = [m.name for m in machines if m.launched_by_us and not m.queued_until]
    queued = {m.replica or m.name for m in machines if m.queued_until}
    abroad = [machine.name for machine in machines if machine.zone != enrolment.zone]
    remains = (
        ours and f"Running on, with Rayflex's labels and startup script: {wording.some(ours)}.",
        restarted
        and f"Rayflex's startup script, which starts Ray at no later boot, on the head "
        f"{wording.some(restarted)}. It still runs any script that the VM had, from the metadata "
        f"item {OWN_SCRIPT_KEY}.",
        abroad and f"In other zones, where `ray down` does not look: {wording.some(abroad)}.",
        queued and f"Still queued, and billed once granted: {wording.some(queued)}. {WITHDRAW}",
        ordered and f"Still on order: {wording.counted(ordered, 'machine')}.",
        enrolment.endpoint_group and f"The endpoints of {enrolment.endpoint_group}, now unkept.",
    )
    return [remain for remain in remains if isinstance(remain, str) and remain]


def released(remains: Sequence[str]) -> Released:
    """`handover --back` no longer finds it, so the way back is spelt out."""
    way_back = f"{TO_RAY.what}; then run `ray up`, which restarts Ray."
    return Released(("Forgot its enrolment.",), tuple(remains), way_back)
