"""What is not Kubernetes' own word: a proxy's answer, and a kubeconfig that is spoilt."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rayflex.platforms.kuberay.api import Kubernetes, KubernetesError, current_context, path


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)


def test_a_proxys_404_does_not_mean_that_a_cluster_is_gone(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        place = {"server": f"http://127.0.0.1:{server.server_port}"}
        config = {
            "clusters": [{"name": "c", "cluster": place}],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        with pytest.raises(KubernetesError, match="answered 404"):
            Kubernetes("c", str(tmp_path / "config")).get(path("rayclusters", "ml", "demo"))


@pytest.mark.parametrize("text", ["hello", 'token: "hunter2', "a: 1\n<<<<<<< HEAD\n"])
def test_a_malformed_kubeconfig_is_an_error_that_quotes_none_of_it(tmp_path, text):
    (config := tmp_path / "config").write_text(text)
    for use in (current_context, lambda file: Kubernetes("c", file).get("/")):
        with pytest.raises(KubernetesError, match="cannot be used") as raised:
            use(str(config))
        assert "hunter2" not in str(raised.value)
