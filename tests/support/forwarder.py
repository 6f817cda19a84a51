"""A loopback address and port that stands for a server on 127.0.0.1, as each Ray node needs."""

import socket
import socketserver
import threading
from contextlib import suppress


class Forwarder(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, address, to, heard=None):
        super().__init__(address, None)
        self.to, self.heard = to, heard
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, client, _):
        def pump(source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_WR)

        with suppress(OSError):
            if self.heard is not None:
                self.heard.append(client.recv(200, socket.MSG_PEEK).partition(b" HTTP")[0].decode())
            with socket.create_connection(("127.0.0.1", self.to)) as server:
                threading.Thread(target=pump, args=(client, server), daemon=True).start()
                pump(server, client)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
