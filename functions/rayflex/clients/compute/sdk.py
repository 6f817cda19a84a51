"""The few Compute services that Rayflex uses, without the hundred that it does not.

`google.cloud.compute_v1` imports every service, which takes three times as long as these do. So
the package is registered without running its `__init__`, which runs if anyone asks it for a name.
"""

import importlib.util
import sys
from functools import cache
from types import ModuleType
from typing import Any

from rayflex.garbage import kept_for_good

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


@cache
def _messages() -> ModuleType:
    """Building the classes takes over half a second, so it waits until one is needed."""
    with kept_for_good():
        return importlib.import_module(f"{PACKAGE}.types.compute")


def message(name: str) -> Any:
    return getattr(_messages(), name)


def client_class(service: str) -> Any:
    """Of a service such as `zone_operations`."""
    _messages()
    module = importlib.import_module(f"{PACKAGE}.services.{service}")
    return getattr(module, f"{service.title().replace('_', '')}Client")
