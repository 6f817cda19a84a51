"""What the zones of a region offer, and the pools that `--spot` therefore gives a group."""

import re
from functools import cached_property

from rayflex.clients.compute.api import Zone
from rayflex.clients.google import Google
from rayflex.inputs.validate import Json
from rayflex.model.cluster import Pool
from rayflex.model.enrolment import region_of
from rayflex.model.errors import BadInput
from rayflex.platforms.compute.launch.markets import has_own_model
from rayflex.platforms.compute.launcher.node_config import as_map, as_maps, name_of

CHOOSE = "Choose from `gcloud compute machine-types list`."


class Region:
    """That of a cluster's head."""

    def __init__(self, google: Google, project: str, home: str) -> None:
        self._google, self._project, self._home = google, project, home
        self._name = region_of(home)

    @cached_property
    def zones(self) -> list[str]:
        """The head's first. An AI zone, such as us-central1-ai1a, must be asked for by name."""
        path = f"compute/v1/projects/{self._project}/regions/{self._name}"
        found = self._google.call("compute", path, f"The region {self._name}").get("zones", ())
        usual = {name for name in map(name_of, found) if re.fullmatch(r".+-[a-z]", name)}
        return [self._home, *sorted(usual - {self._home})]

    def machine_type(self, zone: str, name: str, where: str) -> Json:
        if (found := Zone(self._google, self._project, zone).machine_type(name)) is None:
            raise BadInput(f"{where}: {zone} has no {name!r}. {CHOOSE}")
        return found

    def spot_pools(self, properties: Json, where: str) -> tuple[Pool, ...]:
        if has_own_model(properties):
            return ()
        kind = name_of(properties.get("machineType", ""))
        attached = as_maps(properties.get("guestAccelerators"))
        cards = [name_of(card.get("acceleratorType")) for card in attached]

        def offers(name: str) -> bool:
            zone = Zone(self._google, self._project, name)
            return bool(kind and zone.machine_type(kind)) and all(map(zone.accelerator_type, cards))

        # A disk that exists is in one zone, and so is a reservation.
        is_tied = any("source" in disk for disk in as_maps(properties.get("disks")))
        is_reserved = bool(as_map(properties.get("reservationAffinity")).get("values"))
        zones = list(filter(offers, [self._home] if is_tied else self.zones))
        if not zones:
            place, what = self._home if is_tied else self._name, " with ".join([repr(kind), *cards])
            raise BadInput(f"{where}: --spot finds no zone for {what} in {place}. {CHOOSE}")
        on_demand = zones[:1] if is_reserved else zones
        return (*(Pool(zone, True) for zone in zones), *(Pool(zone, False) for zone in on_demand))
