"""Which clusters the objects stand for. A name is not enough: a uid tells two of them apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.dump.sources import Item, Name, Source, items_of, paths
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS

APART = "Explain each cluster's files by themselves."


@dataclass(frozen=True)
class Subject:
    """A RayCluster, or an owner that would make one."""

    name: Name
    uid: str
    item: Item | None  # None: only its pods were given
    home: frozenset[Source]  # those that are surely about it
    outdated: frozenset[Source] = frozenset()

    def may_own(self, item: Item) -> bool:
        """It is not a namesake's, nor that of a namesake of its owner."""
        ours = (self.item.owners if self.item else {}) | {self.name: self.uid}
        return all(ours.get(name) in (uid, "", None) for name, uid in item.owners.items() if uid)


def subjects(sources: Sequence[Source]) -> Iterator[Subject]:
    given, pods = defaultdict[Name, list[Item]](list), defaultdict[Name, list[Item]](list)
    for item in items_of(sources):
        if item.kind == "RayCluster" or item.kind in OWNED_SPECS:
            given[item.name].append(item)
        elif item.kind == "Pod":
            for name in (name for name in item.owners if name[0] == "RayCluster"):
                pods[name].append(item)
    for name in sorted(given.keys() | pods.keys()):
        yield from _namesakes(name, given[name], pods[name], sources)


def _namesakes(
    name: Name, given: list[Item], pods: list[Item], sources: Sequence[Source]
) -> Iterator[Subject]:
    uids = {item.metadata.uid for item in given} | {pod.owners[name] for pod in pods}
    manifests = _distinct([item for item in given if not item.metadata.uid])
    for uid in sorted(uids - {""}) or [""] * bool(pods):
        copies = [item for item in given if uid and item.metadata.uid == uid]
        own = [pod for pod in pods if pod.owners[name] == uid]
        if not copies and manifests[1:]:
            files = paths(manifest.source for manifest in manifests)
            raise BadInput(f"The pods of {name[2]} fit differing manifests, in {files}. Give one.")
        outdated = _outdated(copies, own)
        item = max(copies or manifests, key=lambda copy: copy.version, default=None)
        home = {s for s in sources if uid in s.named.get(name, ())} | {pod.source for pod in own}
        yield Subject(name, uid, item, frozenset(home - outdated), outdated)
    if not pods and uids == {""}:
        yield from (Subject(name, "", item, frozenset([item.source])) for item in manifests)


def _distinct(manifests: list[Item]) -> list[Item]:
    """One that was once live says more than one that never was."""
    best = [item for item in manifests if item.metadata.creation_timestamp] or manifests
    values = [item.value for item in best]
    return [item for number, item in enumerate(best) if values.index(item.value) == number]


def _outdated(copies: list[Item], pods: list[Item]) -> frozenset[Source]:
    """Of dumps with the cluster and its pods, all but the newest: their pods may be gone."""
    whole = {copy.source for copy in copies} & {pod.source for pod in pods}
    return frozenset(source for source in whole if source.version < max(s.version for s in whole))
