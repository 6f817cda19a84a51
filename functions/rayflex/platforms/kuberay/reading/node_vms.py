"""Asking Compute about the VMs under pods. Kubernetes takes minutes to see that one has gone.

Compute also answers "not found" for a VM that runs but is not ours to see, as on Autopilot.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rayflex.clients.compute.instances import read_instance
from rayflex.model.ledger import Ledger, Stage
from rayflex.model.machines import Machine, Phase, Role
from rayflex.model.signals import Signal
from rayflex.model.status import Cause, Trouble
from rayflex.platforms.kuberay.access import Access
from rayflex.platforms.kuberay.objects.kinds import KubeNode, seconds
from rayflex.platforms.kuberay.objects.pod import Pod
from rayflex.platforms.unlisted import ask_directly

DOUBTS = (Cause.NODE_LOST, Cause.PREEMPTED, Cause.STUCK_TERMINATING)
FIRST_LOOKS = 64  # in one round


def with_lost_hosts(
    access: Access,
    machines: Sequence[Machine],
    pods: Mapping[str, Pod],
    nodes: Mapping[str, KubeNode] | None,
    ledger: Ledger,
    signals: Sequence[Signal],
) -> tuple[Machine, ...]:
    """A VM is asked about once, to learn that it can be seen; and then only when it is in doubt.

    `nodes` is None where they cannot be listed.
    """
    named = {signal.subject for signal in signals}
    known = {r.host: r.sees_host for r in ledger.records.values() if r.sees_host is not None}
    lost = {each.host for each in ledger.head_tries[-1:]}  # where the next head may be put too
    known |= dict.fromkeys(lost, True)
    hosts, doubted = {}, set()
    for machine in machines:
        record = ledger.records.get(machine.id)
        # A deleted Node no longer says where its VM was.
        if host := machine.host or (record.host if record else ""):
            hosts[machine.id] = host
            was_ending = record is not None and record.stage in (Stage.STOPPING, Stage.STOPPED)
            is_troubled = machine.trouble is not None and machine.trouble.cause in DOUBTS
            is_troubled |= host in lost and not machine.runs
            if was_ending or is_troubled or host.rpartition("/")[2] in named:
                doubted.add(host)

    def look(host: str) -> Machine | None:
        from rayflex.clients.compute.api import Zone

        project, zone, name = host.split("/")
        vm = Zone(access.google, project, zone).instance(name)
        return read_instance(vm, "") if vm else None

    is_urgent = any(signal.machine_id for signal in signals)
    new = [] if is_urgent else sorted(set(hosts.values()) - known.keys())[:FIRST_LOOKS]
    vms = ask_directly({*doubted, *new}, look, access.fan_out)

    def judged(machine: Machine) -> Machine:
        host, pod = hosts[machine.id], pods[machine.name]
        machine = replace(machine, host=host, sees_host=True if vms.get(host) else known.get(host))
        if host not in vms:
            return machine
        if vms[host] or machine.sees_host:
            return _on(machine, pod, vms[host]) if host in doubted else machine
        # A Node that is only silent is no second source: its VM may run on.
        if nodes is not None and pod.spec.node_name not in nodes:
            return _on(machine, pod, None)
        # An event casts doubt on a VM that has just gone, before its Node says so.
        return machine if host in doubted else replace(machine, sees_host=False)

    return tuple(judged(machine) if machine.id in hosts else machine for machine in machines)


def _on(machine: Machine, pod: Pod, vm: Machine | None) -> Machine:
    starts = [seconds(s.state.running.started_at) for s in pod.statuses if s.state.running]
    # GKE makes a lost node again under the same name. What ran before that boot runs no more.
    has_rebooted = vm is not None and bool(starts) and max(starts) < vm.started - 1
    if vm and vm.phase is Phase.STOPPING and not has_rebooted:
        phase = Phase.STOPPED if pod.has_ended else Phase.STOPPING
        return replace(machine, phase=phase, shutdown_time=vm.shutdown_time, ready=False)
    if vm and vm.phase is not Phase.STOPPED and not has_rebooted:
        return machine
    stopped = vm and (vm.started if has_rebooted else vm.stopped)
    _, zone, name = machine.host.split("/")
    trouble = Trouble(
        Cause.PREEMPTED if vm and vm.spot else Cause.NODE_LOST,
        "vm",
        f"the VM {name} in {zone} is gone.",
        "None: Rayflex deletes such a pod, unless a finding says why not.",
        stopped or (machine.trouble.since if machine.trouble else machine.started),
    )
    # The new VM's kubelet may be starting this head again, so its pod must not be forced.
    ended = "its VM was made again" * (has_rebooted and machine.role is Role.HEAD)
    machine = replace(machine, phase=Phase.STOPPED, stopped=stopped, preempted=True, ready=False)
    return replace(machine, ray_ended=ended, trouble=trouble)
