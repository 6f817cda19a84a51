"""Real etcd, kube-apiserver, kube-scheduler and controllers, on loopback."""

import json
import os
import secrets
import subprocess
from contextlib import suppress

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, path
from rayflex.sandbox.processes import free_port, is_listening, wait_for
from tests.support.files import DATA, ROOT
from tests.support.tools import program

# Each but the first has only the shipped role of that name; `nobody` has none.
USERS = ("admin", "observe", "assist", "manage", "nobody")


class ControlPlane:
    def __init__(self, processes, folder, owner_crds=(DATA / "owner-crds.yaml",)):
        self.folder, self.port, self._crd = folder, free_port(), None
        self._tokens = {user: secrets.token_hex(8) for user in USERS}

        def start(name, *flags):
            processes.start(name, [program(name), *flags], os.environ)

        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        start(
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
        )
        start("kube-apiserver", f"--etcd-servers={etcd}", *self._server_flags())
        wait_for("the API server", lambda: is_listening(self.port))
        self.admin = Kubernetes("test", self.kubeconfig("admin"))
        wait_for("its namespaces", lambda: self._answers(path("namespaces", name="default")))
        client = (
            f"--kubeconfig={self.kubeconfig('admin')}",
            "--leader-elect=false",
            "--secure-port=0",
        )
        for file in owner_crds:
            self.kubectl("create", "-f", file)
        start("kube-scheduler", *client)
        start(
            "kube-controller-manager",
            *client,
            "--controllers=endpointslice-controller,garbage-collector-controller",
        )

        self.kubectl("apply", "-f", ROOT / "deploy/kubernetes/roles.yaml")
        for mode in ("observe", "assist", "manage"):
            self.kubectl(
                "create",
                "clusterrolebinding",
                mode,
                f"--clusterrole=rayflex-{mode}",
                f"--user={mode}",
            )

    def _server_flags(self):
        key, tokens = self.folder / "accounts.key", self.folder / "tokens.csv"
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
        key.write_bytes(
            rsa.generate_private_key(65537, 2048).private_bytes(*form, serialization.NoEncryption())
        )
        groups = {"admin": "system:masters"}
        tokens.write_text(
            "".join(f"{t},{u},{u},{groups.get(u, 'others')}\n" for u, t in self._tokens.items())
        )
        return [
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--cert-dir={self.folder}/certs",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=test",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ]

    def _answers(self, at):
        with suppress(KubernetesError):
            return self.admin.call("GET", at)

    def kubeconfig(self, user):
        file = self.folder / f"{user}.kubeconfig"
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": f"{self.folder}/certs/apiserver.crt",
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": self._tokens[user]}}],
        }
        if not file.exists():
            file.write_text(json.dumps(config))
        return str(file)

    def kubectl(self, *arguments):
        flags = [f"--kubeconfig={self.kubeconfig('admin')}", f"--cache-dir={self.folder}/cache"]
        done = subprocess.run(
            [program("kubectl"), *flags, *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def use_crd(self, file):
        if file != self._crd:
            self.kubectl("delete", "crd", "rayclusters.ray.io", "--ignore-not-found")
            self.kubectl("create", "-f", file)
            wait_for("the CRD", lambda: self._answers(path("rayclusters")))
            self._crd = file
