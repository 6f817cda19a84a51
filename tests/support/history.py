"""Sequences of reconciles, on snapshots that are built by hand."""

from msgspec.structs import replace

from rayflex.model.actions import DONE, Outcome, Remove, Result, all_told
from rayflex.model.cluster import Cluster, Group, Mode, Operator
from rayflex.model.gcs import GcsState, Node, NodeId, NodeState, Request
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Machine, Phase, Role
from rayflex.model.plan import Snapshot
from rayflex.model.signals import Kind, Signal
from rayflex.model.status import Unknown
from rayflex.rules.decide import decide
from rayflex.rules.state.record_actions import settle
from tests.support.world import START

HEAD = Machine("h", "h", Role.HEAD, "head", Phase.RUNNING, START - 100, ip="h", ready=True)
WORKER = replace(HEAD, id="w", name="w", role=Role.WORKER, group="cpu", ip="w", tells_name=True)
CPU, WORK = Group("cpu", {"CPU": 1}, 0, 9), (Request({"CPU": 1}),)
UNREAD, NO_HEAD = Unknown("503"), Unknown("No head runs.")
HEADLESS = Inventory((replace(HEAD, phase=Phase.STOPPED),))


def machines(*workers, **fields):
    return Inventory((HEAD, *workers), **fields)


def node(state=NodeState.BUSY, **fields):
    return replace(Node(NodeId("2" * 56), state, "w", "w", started=START - 90), **fields)


def ray(*nodes, **fields):
    head = node(id=NodeId("1" * 56), instance="h", ip="h", is_head=True)
    return GcsState("s", (head, *nodes), ray_version=(2, 61), report_version=1, **fields)


class History:
    def __init__(self, *groups, **fields):
        self.cluster = Cluster("k", "c", groups or (CPU,), None, Mode.MANAGE, scales_itself=False)
        self.cluster, self.ledger = replace(self.cluster, **fields), Ledger()

    def at(self, time, inventory, gcs, *signals, removal=Result.DONE, crash=False):
        snapshot = Snapshot(START + time, self.cluster, inventory, gcs)
        self.plan = decide(snapshot, self.ledger, signals)
        done = [(a, Outcome(removal) if isinstance(a, Remove) else DONE) for a in self.plan.actions]
        self.ledger = self.plan.ledger if crash else settle(self.plan.ledger, snapshot, done)
        return [told["action"] for told in all_told(self.plan.actions)]

    def says(self, type):
        return next(f"{c.status}/{c.reason}" for c in self.plan.conditions if c.type == type)

    @property
    def causes(self):
        return [finding.cause for finding in self.plan.findings]


def on_kuberay(wanted, *groups, **fields):
    return History(replace(CPU, wanted=wanted), *groups, operator=Operator("uid"), **fields)


def notice(machine, time):
    at = START + time
    return Signal(Kind.INSTANCE_NOTICE, "", time=at, deadline=at + 30, machine_id=machine.id)
