"""The objects that are of one cluster's Kubernetes cluster, among those of several."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.dump.sources import Item, Name, Source, items_of, paths
from rayflex.platforms.kuberay.dump.subjects import APART, Subject

Home = frozenset[Source]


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


class Surroundings:
    """Of an object that was saved twice, it has the newer copy."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = frozenset(given := list(sources))
        newest: dict[object, Item] = {}
        for item in sorted(items_of(given), key=lambda item: item.version):
            is_nameless = item.kind == "Event" and not item.metadata.uid
            newest[item if is_nameless else (item.name, item.metadata.uid)] = item
        self._by_kind = defaultdict[str, list[Item]](list)
        for item in items_of(given):
            if item in newest or newest.get((item.name, item.metadata.uid)) is item:
                self._by_kind[item.kind].append(item)

    def all(self, kind: str, namespace: str) -> list[Item]:
        return [item for item in self._by_kind[kind] if item.metadata.namespace == namespace]

    def one_of_each(self, kind: str, namespace: str, subject: Subject) -> dict[str, Item]:
        """By name. A live object says more than its manifest."""
        found: dict[Name, Item] = {}
        for item in filter(subject.may_own, self.all(kind, namespace)):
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
