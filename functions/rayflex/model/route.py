"""Which machines get Serve's traffic: a network endpoint group, or a Service and our label."""

from msgspec import Struct

from rayflex.model.status import Finding


class Route(Struct, frozen=True, tag="route", omit_defaults=True):
    name: str
    port: int
    inside: frozenset[str] = frozenset()  # machine ids
    proxies: dict[str, bool] = {}  # by machine id: does its proxy pass? One in doubt is left out.
    ours: bool = True  # False: the operator keeps it, and we only watch
    gated: bool = False  # the platform admits a machine by its own probe, and we only opt it out
    standby: bool = False  # another cluster of its RayService is the one that serves
    others: int | None = None  # the ready endpoints of such clusters; None if there is no other
    findings: tuple[Finding, ...] = ()
    unread: frozenset[str] = frozenset()  # machines that may be inside: their zone did not answer


class ServeSetup(Struct, frozen=True):
    """Serve's own settings, as the head tells them."""

    proxy_location: str
    host: str
    port: int
