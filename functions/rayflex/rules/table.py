"""Every rule. Actions are taken in the order of these rows; findings are sorted by topic."""

from collections.abc import Callable, Iterator, Sequence

from rayflex.model.actions import Action
from rayflex.model.status import Finding
from rayflex.rules import by_hand, guards, mode_cleanup, serve_routing
from rayflex.rules.diagnosis import (
    gcs,
    head,
    held_machines,
    machine_faults,
    missing_workers,
    notes,
    redis,
)
from rayflex.rules.repair import (
    broken_slices,
    lost_head,
    preemption,
    stopped_workers,
    stuck_pods,
    unhealthy_workers,
)
from rayflex.rules.scaling import (
    failed_launches,
    known_ends,
    older_operator,
    pools,
    queues,
    replacement,
    replica_conflicts,
    scale_down,
    scale_up,
    spend_cap,
    stalled_autoscaler,
    unmet_demand,
)
from rayflex.rules.scaling.spot import findings, moves
from rayflex.rules.status import updates
from rayflex.rules.view import Effects, Topic, View

RULES: list[tuple[Topic, Callable[[View], Effects]]] = [
    (Topic.REDIS, redis.storage_findings),
    (Topic.HEAD_RESTARTS, head.restart_loop),
    (Topic.HEAD, head.head_faults),
    (Topic.GCS, gcs.gcs_faults),
    (Topic.GCS, gcs.retries),
    (Topic.MODE, notes.obstacles),
    (Topic.SCALING, missing_workers.frozen_groups),
    (Topic.SCALING, failed_launches.failing_groups),
    (Topic.SCALING, stalled_autoscaler.stalled_autoscaler),
    (Topic.BLOCKED, head.refused_machines),
    (Topic.BLOCKED, machine_faults.worker_troubles),
    (Topic.BLOCKED, missing_workers.unmade_workers),
    (Topic.BLOCKED, unhealthy_workers.stalled_setups),
    (Topic.NOTES, lost_head.lost_head),
    (Topic.WORKERS, preemption.notices),
    (Topic.WORKERS, by_hand.drains),
    (Topic.WORKERS, preemption.confirmed_losses),
    (Topic.WORKERS, replacement.replaced_workers),
    (Topic.WORKERS, known_ends.last_drains),
    # From here to `owner_in_step` they change the size, and are applied together.
    (Topic.WORKERS, scale_up.launches),
    (Topic.WORKERS, broken_slices.broken_slices),
    (Topic.WORKERS, stopped_workers.stopped_workers),
    (Topic.WORKERS, stopped_workers.orphans),
    (Topic.WORKERS, unhealthy_workers.overdue_workers),
    (Topic.WORKERS, unhealthy_workers.dead_nodes),
    (Topic.WORKERS, unhealthy_workers.stuck_machines),
    (Topic.WORKERS, stuck_pods.stuck_replicas),
    (Topic.WORKERS, stuck_pods.remade_replicas),
    (Topic.BLOCKED, queues.queued_requests),
    (Topic.WORKERS, scale_down.unneeded_workers),
    (Topic.WORKERS, scale_down.settled_deletions),
    (Topic.WORKERS, replica_conflicts.owner_in_step),
    (Topic.WORKERS, moves.moves),
    (Topic.WORKERS, updates.ray_status),
    (Topic.WORKERS, updates.joined_workers),
    (Topic.DEMAND, unmet_demand.unmet_work),
    (Topic.ROUTE, serve_routing.route_findings),
    (Topic.NOTES, findings.on_demand),
    (Topic.NOTES, findings.idle_settings),
]
# Every rule's actions pass through each of these in turn. Their findings come first in a topic.
GUARDS: list[tuple[Topic, Callable[[View, Sequence[Action]], Effects]]] = [
    (Topic.SCALING, guards.restrain),
    (Topic.WORKERS, older_operator.only_quiet_groups_shrink),
    (Topic.ROUTE, serve_routing.routed),
    (Topic.WORKERS, mode_cleanup.with_cleanup),
]
# No condition rests on their findings. They see the launches of this plan too.
NOTES: list[Callable[[View], Iterator[Finding]]] = [
    notes.on_settings,
    spend_cap.spend_cap_faults,
    pools.skipped_pools,
    held_machines.held_machines,
    by_hand.protections,
    notes.on_surroundings,
    missing_workers.unlisted_groups,
    notes.lost_ledger,
    notes.refused_writes,
    head.stale_state,
]
