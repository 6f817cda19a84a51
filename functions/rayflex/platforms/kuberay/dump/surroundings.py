"""The objects that are of one cluster's Kubernetes cluster, among those of several."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.analyzers.bundle import Nodes, by_subject
from rayflex.platforms.kuberay.dump.sources import Item, Name, Source, items_of, paths
from rayflex.platforms.kuberay.dump.subjects import APART, Subject
from rayflex.platforms.kuberay.objects.kinds import CLUSTER_LABEL, Metadata
from rayflex.platforms.kuberay.objects.owner import OWNED_SPECS

Home = frozenset[Source]
NO_NAMESPACE = Metadata().namespace


def _contradict(these: Iterable[Source], those: Home) -> bool:
    return any(one is not other and one.contradicts(other) for one in these for other in those)


def _ties(source: Source, home: Home) -> tuple[bool, bool, bool]:
    """The strongest first."""
    return (
        any(source.uids & own.uids for own in home),
        any(source.hints & own.hints for own in home),
        any(source.path == own.path for own in home),
    )


def sources_around(home: Home, homes: set[Home], sources: Sequence[Source]) -> Iterator[Source]:
    """Whatever does not contradict it, unless another Kubernetes cluster has the better claim."""
    rivals = sorted((h for h in homes if _contradict(h - home, home - h)), key=paths)
    for source in sorted(sources, key=lambda source: source.path):
        if source in home or not source.named:
            yield source
        elif not _contradict([source], home):
            ours = _ties(source, home)
            theirs = {h: _ties(source, h) for h in rivals if not _contradict([source], h)}
            rival = max(theirs, key=theirs.__getitem__, default=None)
            if rival is None or ours[0] or ours > theirs[rival]:
                yield source
            elif ours == theirs[rival] and not source.has_ray:
                either = " or with ".join(sorted([paths(home), paths(rival)]))
                raise BadInput(
                    f"{source.path} could belong with {either}, which give one name to different "
                    f"objects or have no Node in common. {APART}"
                )


def _ties_of(item: Item) -> Iterator[Name]:
    """The names by which it is looked up."""
    namespace = item.metadata.namespace
    if item.kind == "Service":
        yield "RayCluster", namespace, str(item.value.spec.selector.get(CLUSTER_LABEL, ""))
        yield from [("Owner", namespace, name)] if (name := item.metadata.owner_name) else ()
    elif item.kind == "RayCluster":
        yield item.name
    elif item.kind in OWNED_SPECS:
        yield item.name
        yield from (("RayCluster", namespace, name) for name in item.value[1].clusters)
    elif item.kind == "Pod":
        yield from (*item.owners, ("Job", namespace, item.value.job))
    elif item.kind != "Event":
        yield from (("Owner", namespace, name) for _, _, name in item.owners)


class Surroundings:
    """Of an object that was saved twice, it has the newer copy."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = frozenset(given := list(sources))
        newest: dict[object, Item] = {}
        for item in sorted(items_of(given), key=lambda item: item.version):
            is_nameless = item.kind == "Event" and not item.metadata.uid
            newest[item if is_nameless else (item.name, item.metadata.uid)] = item
        self._index = defaultdict[tuple[str, str, Name | None], list[Item]](list)
        for item in items_of(given):
            if item in newest or newest.get((item.name, item.metadata.uid)) is item:
                for key in {None, *_ties_of(item)}:
                    self._index[item.kind, item.metadata.namespace, key].append(item)
        self._nodes: Nodes | None = None
        self.events = cache(lambda ns: by_subject(item.value for item in self.all("Event", ns)))

    def all(self, kind: str, namespace: str, tied_to: Name | None = None) -> list[Item]:
        return self._index.get((kind, namespace, tied_to), [])

    def nodes(self, subject: Subject) -> Nodes:
        if self._nodes is None:
            found = self.one_of_each("Node", NO_NAMESPACE, subject)
            self._nodes = Nodes({name: item.value for name, item in found.items()})
        return self._nodes

    def one_of_each(
        self, kind: str, namespace: str, subject: Subject, ties: Sequence[Name | None] = (None,)
    ) -> dict[str, Item]:
        """By name. A live object says more than its manifest."""
        found: dict[Name, Item] = {}
        for item in filter(
            subject.may_own, (i for t in ties for i in self.all(kind, namespace, t))
        ):
            other = found.setdefault(item.name, item)
            if not other.metadata.uid:
                found[item.name] = item
            elif item.metadata.uid not in ("", other.metadata.uid):
                raise BadInput(
                    f"There are two {kind}s named {item.name[2]}, in "
                    f"{paths([item.source, other.source])}, and either could be that of "
                    f"{subject.name[2]}. {APART}"
                )
        return {name: item for (_, _, name), item in found.items()}
