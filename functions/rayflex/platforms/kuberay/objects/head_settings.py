"""Where a pod gets its variables and files. Values may be secrets: none enters a snapshot."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from rayflex.platforms.kuberay.objects.kinds import Part, Scalar, read

REFERENCE = re.compile(r"\$\((\w+)\)")
VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\}|\((\w+)\))")


@dataclass(frozen=True, slots=True)
class Kept:
    """A value in a Secret or a ConfigMap; or, with no name, somewhere that cannot be read."""

    resource: str = ""
    name: str = ""
    key: str = ""


Source = str | Kept | None  # None: it is not set


class _Key(Part):
    name: str = ""
    key: str = ""
    path: str = ""


class _From(Part):
    secret_key_ref: _Key | None = None
    config_map_key_ref: _Key | None = None


class Variable(Part):
    name: str = ""
    value: Scalar = ""
    value_from: _From | None = None

    @property
    def source(self) -> Source:
        if self.value_from is None:
            return str(self.value) or None
        secret, plain = self.value_from.secret_key_ref, self.value_from.config_map_key_ref
        ref = secret or plain
        return Kept("secrets" if secret else "configmaps", ref.name, ref.key) if ref else Kept()


class _Mount(Part):
    name: str = ""
    mount_path: str = ""
    sub_path: str = ""


class _Files(Part):
    name: str = ""
    secret_name: str = ""
    items: list[_Key] = []


class _Volume(Part):
    name: str = ""
    secret: _Files | None = None
    config_map: _Files | None = None


class _Container(Part):
    env: list[Variable] = []
    env_from: list[Any] = []
    volume_mounts: list[_Mount] = []


class PodSettings(Part):
    containers: list[_Container] = msgspec.field(default_factory=lambda: [_Container()])
    volumes: list[_Volume] = []


@dataclass(frozen=True)
class HeadSettings:
    _pod: PodSettings = field(default_factory=PodSettings, repr=False)
    _parameters: dict[str, Scalar] = field(default_factory=dict, repr=False)

    @staticmethod
    def of(group: dict[str, Any], where: str) -> "HeadSettings":
        parameters = read(group.get("rayStartParams") or {}, dict[str, Scalar], where)
        return HeadSettings(read(group["template"]["spec"], PodSettings, where), parameters)

    @property
    def has_unseen_variables(self) -> bool:
        return bool(self._pod.containers[0].env_from)

    @cached_property
    def _variables(self) -> dict[str, Source]:
        """Kubernetes fills in `$(NAME)` from the variables before it."""
        known: dict[str, Source] = {}
        for each in self._pod.containers[0].env:
            source = each.source
            if isinstance(source, str) and (names := REFERENCE.findall(source)):
                if all(isinstance(known.get(other), str) for other in names):
                    source = REFERENCE.sub(lambda found: str(known[found[1]]), source)
                else:
                    source = (REFERENCE.fullmatch(source) and known.get(names[0])) or Kept()
            known[each.name] = source
        return known

    def variable(self, name: str) -> Source:
        return self._variables.get(name)

    def written(self, parameter: str) -> str:
        return str(self._parameters.get(parameter, ""))

    def parameter(self, name: str) -> Source:
        """The operator hands it to a shell, which fills in a variable."""
        text = self.written(name).strip("\"'")
        if found := VARIABLE.fullmatch(text):
            unseen = Kept() if self.has_unseen_variables else None
            return self.variable(found[1] or found[2] or found[3]) or unseen
        return Kept() if "$" in text else text or None

    def file(self, variable: str) -> Source:
        """The content of the file that a variable names."""
        if not isinstance(path := self.variable(variable), str):
            return path and Kept()
        volumes = {volume.name: volume for volume in self._pod.volumes}
        mounts = self._pod.containers[0].volume_mounts
        for mount in sorted(mounts, key=lambda mount: -len(mount.mount_path)):
            folder, volume = mount.mount_path.rstrip("/"), volumes.get(mount.name, _Volume())
            files = volume.secret or volume.config_map
            if files and f"{path}/".startswith(f"{folder}/"):
                inner = f"{mount.sub_path}{path.removeprefix(folder)}".strip("/")
                key = next((item.key for item in files.items if item.path == inner), inner)
                resource = "secrets" if volume.secret else "configmaps"
                return Kept(resource, files.secret_name or files.name, key)
        return Kept()
