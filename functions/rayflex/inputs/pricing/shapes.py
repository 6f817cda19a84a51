"""The parts of a machine that Google bills, from the name of its type.

No SKU names a machine type, and a Kubernetes Node reports less memory than is billed.
"""

import re
from typing import NamedTuple

LOCAL_SSD = 375  # GiB in one
GENERAL: dict[str, float] = {"standard": 4, "highmem": 8, "highcpu": 1}
GIB_PER_CPU: dict[str, dict[str, float]] = {
    "n1": {"standard": 3.75, "highmem": 6.5, "highcpu": 0.9},
    "c4": {"standard": 3.75, "highmem": 7.75, "highcpu": 2},
    "c3d": {"standard": 4, "highmem": 8},
    **dict.fromkeys(("e2", "n2", "n2d"), GENERAL),
    **dict.fromkeys(("c2d", "c3", "c4a", "n4", "n4a", "n4d"), GENERAL | {"highcpu": 2}),
    **{family: {"standard": 4} for family in ("c2", "g2", "t2a", "t2d")},
}
L4_CARDS = {24: 2, 48: 4, 96: 8}  # by CPUs; the other G2 types have one
# For each card: CPUs, GiB, the card's type, and local SSDs.
PER_CARD = {
    "a2-highgpu": (12, 85, "nvidia-tesla-a100", 0),
    "a2-megagpu": (6, 85, "nvidia-tesla-a100", 0),
    "a2-ultragpu": (12, 170, "nvidia-a100-80gb", 1),
    "a3-highgpu": (26, 234, "nvidia-h100-80gb", 2),
}
IRREGULAR_GIB = {"n2-highmem-128": 864, "c4-standard-2": 7, "c4-highmem-2": 15}


class Shape(NamedTuple):
    family: str
    cpus: float
    gib: float
    card: str = ""
    cards: float = 0
    ssd_gib: float = 0


def shape_of(machine_type: str) -> Shape | None:
    """None for a type whose name does not say it all, such as a custom or shared-core one."""
    parts = re.fullmatch(r"(\w+)-([a-z]+)-(\d{1,4})(g?)", machine_type, re.ASCII)
    if not parts:
        return None
    family, kind, count = parts[1], parts[2], int(parts[3])
    if parts[4] and (each := PER_CARD.get(f"{family}-{kind}")):
        cpus, gib, card, ssds = each
        return Shape(family, cpus * count, gib * count, card, count, ssds * count * LOCAL_SSD)
    if parts[4] or not (per_cpu := GIB_PER_CPU.get(family, {}).get(kind)):
        return None
    cards = ("nvidia-l4", L4_CARDS.get(count, 1)) if family == "g2" else ("", 0)
    return Shape(family, count, IRREGULAR_GIB.get(machine_type, count * per_cpu), *cards)
