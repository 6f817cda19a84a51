import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rayflex.clients import serve


@contextmanager
def proxies(answer):
    """One server for each of the addresses 127.0.0.1 to 127.0.0.3, on one port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answer(self.server.server_address[0]))
            self.end_headers()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 512

    servers = [Server(("127.0.0.1", 0), Handler)]
    port = servers[0].server_port
    servers.append(Server(("127.0.0.2", port), Handler))
    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with socket.create_server(("127.0.0.3", port)):  # it accepts, and never answers
        yield port
    for server in servers:
        server.shutdown()
        server.server_close()


def test_a_failure_and_a_refusal_are_told_from_silence():
    hosts = {
        "well": "127.0.0.1",
        "draining": "127.0.0.2",
        "frozen": "127.0.0.3",
        "none": "127.0.0.4",
    }
    with proxies(lambda host: 200 if host == "127.0.0.1" else 503) as port:
        assert serve.probe_proxies(hosts, port) == {"well": True, "draining": False, "none": False}


def test_hundreds_are_asked_side_by_side_but_never_more_than_the_bound(monkeypatch):
    monkeypatch.setattr(serve, "TIMEOUT", 30)
    monkeypatch.setattr(serve, "DEADLINE", 60)
    together, threads = threading.Barrier(serve.AT_ONCE, timeout=20), set()
    passes = serve._passes
    monkeypatch.setattr(
        serve, "_passes", lambda *a: threads.add(threading.get_ident()) or passes(*a)
    )
    hosts = dict.fromkeys(map(str, range(5 * serve.AT_ONCE)), "127.0.0.1")
    with proxies(lambda host: 200 + 0 * together.wait()) as port:
        assert serve.probe_proxies(hosts, port) == dict.fromkeys(hosts, True)
    assert len(threads) == serve.AT_ONCE
