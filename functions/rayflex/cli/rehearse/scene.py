"""The sandbox that a rehearsal acts on, and what is in it."""

import os
from dataclasses import dataclass

from rayflex.cli.output.machines import Seen, machines_in
from rayflex.controller.reconcile import look_at
from rayflex.inputs.validate import Json
from rayflex.model.cluster import FLEX_START, Cluster, Mode
from rayflex.model.errors import BadInput
from rayflex.model.ledger import Stage
from rayflex.model.machines import Role
from rayflex.settings import read_settings
from rayflex.wiring import wire

START = "Start one with `rayflex dev FILE --mode manage`, and run the `source` line that it prints."
MARKETS = ("spot", "on-demand", FLEX_START)


@dataclass(frozen=True, slots=True)
class Running:
    cluster: Cluster
    mode: Mode  # the one in force
    seen: Seen


class Scene:
    def __init__(self) -> None:
        settings = read_settings(os.environ)
        if settings.project or not settings.stand_in:
            raise BadInput(f"A rehearsal needs a sandbox, and never touches a real cloud. {START}")
        self._url = settings.stand_in
        self.ask("stock", pools=[], sold_out=False)  # which only a sandbox answers
        self._services = services = wire(os.environ)
        self._sites = [site for key in services.store.enrolled() if (site := services.site(key))]
        self.clusters = [site.cluster for site in self._sites]
        if not self.clusters:
            raise BadInput(f"This sandbox has no cluster. {START}")

    def ask(self, what: str, **body: object) -> Json:
        import requests

        with requests.Session() as session:
            session.trust_env = False
            try:
                reply = session.post(f"{self._url}/sandbox/{what}", json=body, timeout=10)
                answer: Json = reply.json()
            except requests.RequestException:
                raise BadInput(f"No sandbox answers at {self._url}. {START}") from None
        if not reply.ok:
            raise BadInput(answer["error"]["message"])
        return answer

    def running(self, role: Role) -> list[Running]:
        """Those that hold work come first, and of those the spot ones. Drained ones come last."""
        found = list[Running]()
        for site in self._sites:
            snapshot, plan = look_at(self._services, site)
            found += (
                Running(site.cluster, plan.mode, seen)
                for seen in machines_in(plan.ledger.records, snapshot).values()
                if seen.record.role is role and seen.record.stage in (Stage.READY, Stage.LEAVING)
            )

        def rank(each: Running) -> tuple[bool, ...]:
            record = each.seen.record
            return record.stage is Stage.LEAVING, not each.seen.holders, not record.spot

        return sorted(found, key=rank)

    def pools(self) -> list[tuple[str, str, str]]:
        """Each one's group, zone and market. A reservation is never short."""
        return [
            (group.name, pool.zone if pool else cluster.key.split("/")[2], group.market(pool))
            for cluster in self.clusters
            for group in cluster.groups
            for pool in group.pools or (None,)
            if group.market(pool) in MARKETS
        ]
