"""The few Compute services that Rayflex uses, without the hundred that it does not.

`google.cloud.compute_v1` imports every service, which takes three times as long as these do. So
the package is registered without running its `__init__`, which runs if anyone asks it for a name.
"""

import importlib.util
import sys
from typing import Any

PACKAGE = "google.cloud.compute_v1"


def _register_unopened() -> None:
    spec = importlib.util.find_spec(PACKAGE)
    if PACKAGE in sys.modules or spec is None or (loader := spec.loader) is None:
        return
    package = sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)

    def open_for(name: str) -> object:
        if not name[0].isupper():
            raise AttributeError(name)  # a submodule, which the import system then loads
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = open_for
    vars(sys.modules["google.cloud"])["compute_v1"] = package


_register_unopened()

from google.cloud.compute_v1.services.instances import InstancesClient  # noqa: E402
from google.cloud.compute_v1.services.machine_types import MachineTypesClient  # noqa: E402
from google.cloud.compute_v1.services.zone_operations import ZoneOperationsClient  # noqa: E402
from google.cloud.compute_v1.types import compute  # noqa: E402

__all__ = ["InstancesClient", "MachineTypesClient", "ZoneOperationsClient", "compute"]


def endpoint_groups_client() -> Any:
    """Only clusters that are routed need it."""
    from google.cloud.compute_v1.services import network_endpoint_groups

    return network_endpoint_groups.NetworkEndpointGroupsClient


def disks_client() -> Any:
    """Only enrolling needs this one and the next."""
    from google.cloud.compute_v1.services import disks

    return disks.DisksClient


def images_client() -> Any:
    from google.cloud.compute_v1.services import images

    return images.ImagesClient
