"""What an installation serves, and so which rights, sinks and firewall rules it needs."""

from dataclasses import dataclass

from rayflex.cli.clusters import enrolled_as
from rayflex.inputs.validate import Json
from rayflex.model.cluster import Mode
from rayflex.model.enrolment import Enrolment, region_of
from rayflex.ports import Services
from rayflex.settings import Settings, listed

NO_OPERATIONS = "Only VM clusters need this, and none is enrolled in {project}."
NO_RAYLETS = (
    "Only the workers of a cluster in assist or manage must be reached, and this VM does not stand "
    "for one. To test that, run the drill again once a VM cluster of this region is in such a mode."
)


@dataclass(frozen=True, slots=True)
class Scope:
    """Each text says why a sound installation may lack something. It is empty if it may not."""

    worker: Json  # the properties of a worker whose place the VM takes, if there is one
    no_vms: str  # the log sink, and the right to read a VM
    no_operations: str
    no_raylets: str


def _worker(enrolment: Enrolment) -> Json:
    """Empty if only an instance template knows its network, or it has only TPU nodes."""
    groups = (template.properties for template in enrolment.templates.values())
    return next((each for each in groups if each.get("networkInterfaces")), {})


def scope_of(settings: Settings, services: Services) -> Scope:
    project, contexts = settings.project, listed(settings.contexts)
    enrolled = [each for key in services.store.enrolled() if (each := enrolled_as(services, key))]
    own = [each for each in enrolled if each.project == project]
    near = [each for each in own if region_of(each.zone) == settings.region and _worker(each)]
    assisted = [each for each in near if each.cluster.mode.includes(Mode.ASSIST)]
    # An installation with no cluster of either kind is one for VM clusters that are still to come.
    has_vms = own or not (enrolled or contexts)
    has_gke = any(context.startswith(f"gke_{project}_") for context in contexts)
    return Scope(
        _worker((assisted or near)[0]) if near else {},
        no_vms="" if has_vms or has_gke else f"No cluster that Rayflex serves is in {project}.",
        no_operations="" if has_vms else NO_OPERATIONS.format(project=project),
        no_raylets="" if assisted else NO_RAYLETS,
    )
