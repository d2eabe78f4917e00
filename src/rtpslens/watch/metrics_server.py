"""Serves a registry of metrics over HTTP. The server of `prometheus_client` would look its own name up in the DNS."""

import socket
import threading
from socketserver import TCPServer, ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, make_wsgi_app

from ..errors import InputError

LOOPBACK = "127.0.0.1"


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)
        self.server_name, self.server_port = "rtpslens", self.server_address[1]
        self.setup_environ()

    def handle_error(self, *_: object) -> None:
        """A client that hangs up or says nothing is not worth a traceback."""


def serve(address: str, registry: CollectorRegistry) -> WSGIServer:
    """Serve at `[HOST:]PORT` in a thread, until the server's `shutdown`."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536):
        raise InputError(f"--metrics needs a port from 1 to 65535, as in 9464 or 0.0.0.0:9464, and not {address!r}")
    try:
        server = _Server(host.strip("[]") or LOOPBACK, int(port))
    except (OSError, TypeError) as error:  # a name that cannot be encoded is a TypeError
        raise InputError(f"cannot serve metrics at {address}: {getattr(error, 'strerror', error)}") from error
    server.set_app(make_wsgi_app(registry))
    threading.Thread(target=server.serve_forever, name="rtpslens-metrics", daemon=True).start()
    return server
