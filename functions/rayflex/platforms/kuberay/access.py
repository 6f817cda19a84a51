"""What it takes to serve the RayClusters of one namespace, or of all, in a Kubernetes cluster."""

from collections.abc import Callable
from dataclasses import dataclass

from rayflex.clients.google import Google
from rayflex.clients.price_list import PriceList
from rayflex.platforms.kuberay.actions.conditions import LOCAL
from rayflex.platforms.kuberay.api import Kubernetes
from rayflex.platforms.kuberay.secrets import Secrets
from rayflex.ports import FanOut


@dataclass(frozen=True)
class Access:
    api: Kubernetes
    namespace: str  # empty for all
    google: Google
    secrets: Secrets
    clock: Callable[[], float]
    fan_out: FanOut
    manager: str = LOCAL
    prices: PriceList | None = None
