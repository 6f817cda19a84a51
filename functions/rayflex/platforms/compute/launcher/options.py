"""What a launcher file has no place for, and how enrolling again keeps it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from rayflex.inputs.validate import Json, nearest
from rayflex.model.cluster import SERVE_PORT, Mode, Policy
from rayflex.model.errors import BadInput

# The flags that take one text, each with its field of `Choices`.
TEXTS = {
    flag: flag.replace("-", "_")
    for flag in ("project", "token-secret", "worker-account", "redis-secret", "endpoint-group")
}
SINGLE = {*TEXTS, "serve-port"}
OF_A_GROUP = ("pool", "price")
# By name: a flag's own, pool.GROUP, price.GROUP, or a policy's key. Only pools come several.
Options = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Choices:
    mode: Mode = Mode.OBSERVE
    token_secret: str = ""
    worker_account: str = ""
    policy: Mapping[str, str] = field(default_factory=dict)
    has_token: bool = False  # the environment has one for Ray
    redis_secret: str = ""
    endpoint_group: str = ""
    serve_port: int = SERVE_PORT
    pools: Sequence[str] = ()
    prices: Mapping[str, str] = field(default_factory=dict)
    project: str = ""

    def flags(self) -> Iterator[str]:
        """As `rayflex enroll` takes them, less the mode."""
        given = (
            *((f"--{flag}", getattr(self, name)) for flag, name in TEXTS.items()),
            ("--serve-port", str(self.serve_port) if self.serve_port != SERVE_PORT else ""),
            *(("--pool", pool) for pool in self.pools),
            *(("--price", f"{group}={price}") for group, price in self.prices.items()),
            *(("--set", f"{key}={value}") for key, value in self.policy.items()),
        )
        return (f"{flag}={value}" for flag, value in given if value)


def by_name(flags: Iterable[str]) -> Options:
    """From flags in the form that an enrolment stores."""
    options: Options = {}
    for flag in flags:
        name, _, value = flag.removeprefix("--").partition("=")
        if name not in SINGLE:
            key, _, value = value.partition("=")
            name = key if name == "set" else f"{name}.{key}"
        options.setdefault(name, []).append(value)
    return options


def group_of(name: str) -> str:
    """Empty for an option of the whole cluster."""
    return name.partition(".")[2]


def still_kept(earlier: Options, unset: Sequence[str], groups: Collection[str]) -> Options:
    """Less what is unset, and what belonged to a group that the file no longer has."""
    known = {*earlier, *SINGLE, *OF_A_GROUP, *(f.name for f in msgspec.structs.fields(Policy))}
    known |= {f"{kind}.{group}" for kind in OF_A_GROUP for group in groups}
    for name in (name for name in unset if name not in known):
        fix = nearest(name, known) or f"Those kept now are: {', '.join(earlier) or 'none'}."
        raise BadInput(f"--unset: {name}: there is no such option. {fix}")
    return {
        name: values
        for name, values in earlier.items()
        if {name, name.partition(".")[0]}.isdisjoint(unset) and group_of(name) in ("", *groups)
    }


def overlaid(given: Choices, kept: Options, serve_port: int | None) -> Choices:
    """What was given, and for the rest what is kept. A port cannot be empty, so it comes apart."""
    named = {pool.partition("=")[0] for pool in given.pools}
    pools, prices, policy, single = list[str](), dict[str, str](), dict[str, str](), {}
    for name, values in kept.items():
        group = group_of(name)
        if name.startswith("pool."):
            pools += [f"{group}={pool}" for pool in values if group not in named]
        elif group:
            prices[group] = values[-1]
        elif name in SINGLE:
            single[name] = values[-1]
        else:
            policy[name] = values[-1]
    texts: Json = {name: getattr(given, name) or single.get(f, "") for f, name in TEXTS.items()}
    return replace(
        given,
        policy={**policy, **given.policy},
        serve_port=serve_port or int(single.get("serve-port", SERVE_PORT)),
        pools=(*pools, *given.pools),
        prices={**prices, **given.prices},
        **texts,
    )
