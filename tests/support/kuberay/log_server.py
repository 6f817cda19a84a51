"""The kubelet's endpoint for containers' logs, to which the real API server leads."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from rayflex.platforms.kuberay.api import path
from tests.support.certificates import certificate


@contextmanager
def serving_logs(kube):
    """Yields the logs to fill in, by pod, container, and whether it is the previous run's."""
    logs = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            text = logs.get((*url.path.split("/")[-2:], query.get("previous") == "true"))
            self.send_response(400 if text is None else 200)
            self.end_headers()
            tail = (text or b"").splitlines(keepends=True)[-int(query["tailLines"]) :]
            self.wfile.write(b"".join(tail)[: int(query["limitBytes"])])

        def log_message(self, *arguments):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate(kube.folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        status = {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}
        status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": server.server_port}}
        for node in kube.nodes:
            at = path("nodes", name=node.name, subresource="status")
            kube.api.call("PATCH", at, {"status": status}, kind="merge-patch+json")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield logs
        finally:
            server.shutdown()
