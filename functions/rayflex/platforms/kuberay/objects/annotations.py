"""Rayflex's annotations, from a RayCluster and what it inherits from."""

import re
from collections.abc import Iterator, Sequence

from rayflex.inputs.policy import pairs, read_policy
from rayflex.inputs.validate import nearest, not_among
from rayflex.model.cluster import Mode, Policy
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.objects.kinds import Metadata
from rayflex.platforms.kuberay.objects.spec import ClusterSpec

PREFIX = "rayflex.dev/"
MODE, POLICY, CONDITIONS = f"{PREFIX}mode", f"{PREFIX}policy", f"{PREFIX}conditions"
PRICES, MAX_REPLICAS = f"{PREFIX}prices", f"{PREFIX}max-replicas"
SETTINGS = (MODE, POLICY, PRICES, MAX_REPLICAS)


def words_of(text: str) -> list[str]:
    return re.sub(r"[ \t]*=[ \t]*", "=", text).replace(",", " ").split()


def merged(lineage: Sequence[Metadata], annotation: str) -> dict[str, str]:
    """Key by key, so that a cluster's own policy does not drop its namespace's spend cap."""
    text = " ".join(str(each.annotations.get(annotation, "")) for each in lineage)
    return pairs(words_of(text), f"The annotation {annotation}")


def per_group(lineage: Sequence[Metadata], key: str, groups: Sequence[str]) -> dict[str, str]:
    """What is inherited may be for other clusters' groups too."""
    return {name: value for name, value in merged(lineage, key).items() if name in groups}


def unknown_groups(own: Metadata, groups: Sequence[str]) -> Iterator[str]:
    for annotation in (PRICES, MAX_REPLICAS):
        for name in sorted(merged([own], annotation).keys() - set(groups)):
            yield f"The annotation {annotation}: {not_among(name, groups, 'group named')}"


def mode_and_policy(lineage: Sequence[Metadata], spec: ClusterSpec) -> tuple[Mode, Policy]:
    annotations = (annotation for each in lineage for annotation in each.annotations.items())
    chosen = {key: str(value) for key, value in annotations if key.startswith(PREFIX)}
    known = (*SETTINGS, CONDITIONS)
    for key in chosen:
        if key not in known:
            raise BadInput(f"The annotation {key} is not one of Rayflex's. {nearest(key, known)}")
    mode = chosen.get(MODE, Mode.OBSERVE)
    if mode not in list(Mode):
        fix = nearest(mode, Mode) or "Write observe, assist or manage."
        raise BadInput(f"The annotation {MODE} is {mode!r}. {fix}")
    options = spec.autoscaler_options
    policy = read_policy(
        merged(lineage, POLICY),
        f"The annotation {POLICY}",
        idle_timeout=options.idle_timeout_seconds,
        upscaling_speed=1 if options.upscaling_mode == "Conservative" else 1000,
    )
    return Mode(mode), policy
