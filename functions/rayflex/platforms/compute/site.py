"""One enrolled cluster's VMs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rayflex.clients.gcs.client import connect
from rayflex.clients.gcs.credentials import Credentials, Keyring
from rayflex.clients.google import Google
from rayflex.clients.serve import serve_setup
from rayflex.inputs.pricing.table import PriceTable
from rayflex.model.cluster import Cluster, Mode
from rayflex.model.control import Handover, Released, Wanted
from rayflex.model.enrolment import Enrolment
from rayflex.model.errors import BadInput, Unavailable
from rayflex.model.ledger import Ledger
from rayflex.model.machines import Inventory, Role
from rayflex.model.redis import Address, Redis
from rayflex.model.route import ServeSetup
from rayflex.model.signals import Signal
from rayflex.model.status import Unknown
from rayflex.platforms.compute import handover
from rayflex.platforms.compute.launcher.in_force import cluster_in_force
from rayflex.platforms.compute.launcher.unsupported import NO_TOKEN
from rayflex.platforms.compute.permissions import lacking
from rayflex.platforms.compute.prices import priced_cluster, priced_inventory
from rayflex.platforms.compute.tpu.hosts import apart, has_slices
from rayflex.ports import FanOut, Gcs, Handlers, Proposal, Store

if TYPE_CHECKING:
    from rayflex.clients.compute.api import Zone
    from rayflex.clients.tpu import TpuZone
    from rayflex.inputs.validate import Json


class ComputeSite:
    """Google's client is imported at the first call to Compute: a probe makes none."""

    def __init__(
        self,
        enrolment: Enrolment,
        store: Store,
        google: Google,
        keyring: Keyring,
        fan_out: FanOut,
        prices: PriceTable,
    ) -> None:
        self._enrolment, self._store, self._google = enrolment, store, google
        self._keyring, self._fan_out, self._prices = keyring, fan_out, prices
        self._instances: dict[str, Json] = {}
        self._read_at, self._has_tpus = 0.0, enrolment.has_tpus

    @cached_property
    def cluster(self) -> Cluster:
        cluster = priced_cluster(cluster_in_force(self._enrolment), self._enrolment, self._prices)
        has_token = self._keyring.is_for(cluster.key) and self._enrolment.auth_mode != "disabled"
        if has_token and not self._enrolment.token_secret and NO_TOKEN not in cluster.obstacles:
            return replace(cluster, obstacles=(*cluster.obstacles, NO_TOKEN))
        return cluster

    def _zone(self, zone: str) -> "Zone":
        from rayflex.clients.compute.api import Zone

        return Zone(self._google, self._enrolment.project, zone)

    def _tpus(self, zone: str) -> "TpuZone":
        from rayflex.clients.tpu import TpuZone

        return TpuZone(self._google, self._enrolment.project, zone)

    def inventory(
        self, ledger: Ledger, signals: Sequence[Signal], now: float
    ) -> Inventory | Unknown:
        from rayflex.platforms.compute.endpoint_groups import read_route
        from rayflex.platforms.compute.head_restart import with_no_restart
        from rayflex.platforms.compute.inventory import read_inventory

        if self._enrolment.head_is_tpu and not self._has_tpus:
            return Unknown("its head is a TPU node, which is read only once it is enrolled again")
        self._has_tpus |= has_slices(ledger)  # a group may have left the file before its slices
        of_vms, of_slices = apart(ledger) if self._has_tpus else (ledger, None)
        try:
            inventory, self._instances = read_inventory(
                self._zone, self._enrolment, of_vms, signals, now, self._fan_out
            )
            vms = inventory.machines
            if of_slices is not None:
                inventory = self._with_slices(inventory, of_slices, now)
        except Unavailable as error:
            return Unknown(str(error), error.cause)
        self._read_at, inventory = now, with_no_restart(inventory, self._enrolment)
        inventory = priced_inventory(
            inventory, self._instances, self._enrolment, self.cluster, self._prices, now
        )
        if not self._enrolment.endpoint_group:
            return inventory
        return replace(inventory, route=read_route(self._zone, self._enrolment, vms))

    def _with_slices(self, vms: Inventory, ledger: Ledger, now: float) -> Inventory:
        from rayflex.platforms.compute.tpu.inventory import read_slices, together

        slices, nodes = read_slices(self._tpus, self._enrolment, ledger, now, self._fan_out)
        self._instances |= nodes
        return together(vms, slices)

    def _token(self) -> str:
        if self._enrolment.auth_mode == "disabled":
            return ""  # such a GCS rejects any token
        if secret := self._enrolment.token_secret:
            return self._google.secret(secret)
        return self._keyring.token(self.cluster.key)

    def gcs(self, address: str) -> AbstractContextManager[Gcs]:
        return connect(address, Credentials(self._token(), self._keyring.tls()))

    def handover(self, *, back: bool) -> Handover:
        return handover.parts(self.cluster, self._enrolment, back=back)

    def change(self, wanted: Wanted) -> Proposal:
        from rayflex.platforms.compute.change.stored import proposal

        return proposal(self._store, self._google, self._prices, self._enrolment, wanted)

    def release(self, ledger: Ledger, now: float) -> Released:
        from rayflex.platforms.compute.head_restart import with_script

        inventory = self.inventory(ledger, (), now)
        self._store.unenroll(self.cluster.key)
        if isinstance(inventory, Unknown):
            return handover.released([f"Not known: {inventory.reason}"])
        members = [machine for machine in inventory.machines if machine.role is not Role.OTHER]
        ordered = sum(len(intent.names) for intent in ledger.intents)
        restarted = with_script(self._zone, members)
        return handover.released(handover.left_behind(self._enrolment, members, ordered, restarted))

    def lacking(self, mode: Mode, account: str = "") -> list[str]:
        if account:
            raise Unavailable("IAM tells only an account itself what it may do")
        return lacking(self._google, self._enrolment.project, mode, tpus=self._has_tpus)

    def redis(self, address: Address) -> Redis:
        from rayflex.clients.redis import RedisUser, examine

        login = self._enrolment.redis
        password = None if login.has_password else ""
        if login.password_secret and login.has_password:
            with suppress(Unavailable):
                password = self._google.secret(login.password_secret)
        authority = None if login.own_authority else ""
        namespace = self.cluster.storage.namespace if self.cluster.storage else None
        return examine(address, RedisUser(login.username, password, authority, None, namespace))

    def sharers(self) -> list[str]:
        names = []
        for key in set(self._store.enrolled()) - {self.cluster.key}:
            with suppress(BadInput):  # that cluster's own rounds report it
                other = self._store.enrolment(key)
                if other and other.cluster.claim == self.cluster.claim:
                    names.append(other.cluster.name)
        return names

    def serve(self, head_ip: str) -> ServeSetup | None:
        return serve_setup(head_ip, self._enrolment.dashboard_port, self._token())

    def handlers(self) -> Handlers:
        from rayflex.platforms.compute.actions import Actions

        actions = Actions(self._enrolment, self._google, self._zone, self._instances, self._read_at)
        if not self._has_tpus:
            return actions.handlers()
        from rayflex.platforms.compute.tpu.actions import SliceActions

        return SliceActions(self._enrolment, self._google, self._tpus).beside(actions.handlers())
