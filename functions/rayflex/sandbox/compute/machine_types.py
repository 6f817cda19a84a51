"""The stand-in's machine types, worked out from their names."""

import re
from typing import Any

GIB_PER_CPU = {"highcpu": 1, "standard": 4, "highmem": 8}
L4_CARDS = {24: 2, 48: 4, 96: 8}  # of the G2 types, by CPUs; the others have one


def machine_type(name: str) -> dict[str, Any] | None:
    if a100 := re.fullmatch(r"a2-highgpu-([1248])g", name):
        cards = int(a100[1])
        return _described(name, 12 * cards, 85 * cards, "nvidia-tesla-a100", cards)
    if not (parts := re.fullmatch(r"([a-z]\d[a-z]?)-(highcpu|standard|highmem)-(\d+)", name)):
        # Of any other that could be real, the size is made up.
        return _described(name, 2, 8, "", 0) if re.match(r"([a-z]+\d\w*|custom)-\w", name) else None
    cpus = int(parts[3])
    cards = L4_CARDS.get(cpus, 1) if parts[1] == "g2" else 0
    return _described(name, cpus, cpus * GIB_PER_CPU[parts[2]], "nvidia-l4", cards)


def _described(name: str, cpus: int, gib: int, card: str, cards: int) -> dict[str, Any]:
    accelerators = [{"guestAcceleratorType": card, "guestAcceleratorCount": cards}] * bool(cards)
    return {"name": name, "guestCpus": cpus, "memoryMb": gib * 1024, "accelerators": accelerators}
