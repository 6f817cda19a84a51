"""A cluster's settings by name, and the annotations that hold them."""

from collections.abc import Iterator, Sequence

from rayflex.inputs.policy import read_policy
from rayflex.inputs.validate import not_among
from rayflex.model.cluster import Mode, Policy
from rayflex.model.control import Wanted
from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.objects.annotations import (
    MAX_REPLICAS,
    MODE,
    POLICY,
    PRICES,
    words_of,
)

# By what a setting's name has before its dot.
HOLDERS = {"": POLICY, "price": PRICES, "max-replicas": MAX_REPLICAS}
Annotations = dict[str, str]


def _words(text: str) -> dict[str, str]:
    """A word that is no KEY=VALUE is kept too, so that it can be unset."""
    return {word.partition("=")[0]: word for word in words_of(text)}


def _place(name: str) -> tuple[str, str]:
    """Its annotation and its key there. The key is empty for all groups."""
    kind, _, group = name.partition(".")
    return (HOLDERS[kind], group) if kind and kind in HOLDERS else (POLICY, name)


def by_name(lineage: Sequence[Annotations]) -> dict[str, str]:
    """Those in force. The nearest comes last."""
    found = {"mode": str(Mode.OBSERVE)}
    for annotations in lineage:
        found |= {"mode": annotations[MODE]} if MODE in annotations else {}
        for kind, holder in HOLDERS.items():
            for key, word in _words(annotations.get(holder, "")).items():
                found[f"{kind}.{key}" if kind else key] = word.partition("=")[2]
    return found


def rewritten(annotations: Annotations, wanted: Wanted) -> Annotations:
    """An annotation whose settings stay is not even spelt anew."""
    before = {holder: _words(annotations.get(holder, "")) for holder in HOLDERS.values()}
    after = dict(before)
    for holder, key in map(_place, wanted.unset):
        after[holder] = {k: word for k, word in after[holder].items() if key not in ("", k)}
    for name, values in wanted.values.items():
        holder, key = _place(name)
        after[holder] = after[holder] | {key: f"{key}={values[-1]}"}
    texts = {h: ", ".join(words.values()) for h, words in after.items() if words != before[h]}
    result = annotations | texts | ({MODE: str(wanted.mode)} if wanted.mode else {})
    return {key: text for key, text in result.items() if text or key not in texts}


def check(wanted: Wanted, groups: Sequence[str], present: Sequence[str]) -> None:
    for name in (*wanted.values, *(name for name in wanted.unset if name not in present)):
        holder, key = _place(name)
        if name.partition(".")[0] == "pool":
            raise BadInput(" ".join(_as_siblings(name, wanted.values.get(name, ()))))
        if holder != POLICY and key and key not in groups:
            raise BadInput(f"{name}: {not_among(key, groups, 'group named')}")
        if holder == POLICY and key not in Policy.__struct_fields__:
            if "-" in name or name == "project":
                raise BadInput(f"{name}: KubeRay has no such setting. Some are only for VMs.")
            read_policy({name: ""}, "--set")  # which names the nearest


def _as_siblings(name: str, pools: Sequence[str]) -> Iterator[str]:
    """The spec is its author's, and usually Git's, so no group is added for them."""
    group = name.partition(".")[2] or "GROUP"
    yield f"{name}: on KubeRay each pool is a worker group of its own."
    markets = {"spot": 'gke-spot: "true"', "on-demand": "gke-provisioning: standard"}
    for pool in pools:
        zone, _, market = pool.partition("@")[0].partition(":")
        selector = f"cloud.google.com/{markets.get(market)}"
        if market not in markets:
            selector = f"the labels of a node pool that buys {market or 'in that market'}"
        yield (
            f"For {pool}, append a copy of {group} to workerGroupSpecs, with another groupName, "
            f"minReplicas: 0, and in its nodeSelector topology.kubernetes.io/zone: {zone} and "
            f"{selector}."
        )
    yield "Then spot=true has Rayflex choose among them, and price.GROUP=PRICE gives one a price."
    yield "To stop using one, set max-replicas.GROUP=0."
