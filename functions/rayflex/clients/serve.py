"""Ray Serve over HTTP: each proxy's health check, and the one control request, to the head."""

import http.client
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import msgspec

from rayflex.model.route import ServeSetup

AT_ONCE = 64
TIMEOUT = 1.0
DEADLINE = 4.0  # for all of a cluster's proxies; those not reached by then stay in doubt
LONGEST_REPLY = 32 * 2**20


def _get(host: str, port: int, path: str, timeout: float, token: str = "") -> tuple[int, bytes]:
    """This client follows no redirect, and knows no HTTP proxy."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with closing(http.client.HTTPConnection(host, port, timeout)) as connection:
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read(LONGEST_REPLY)


def _passes(host: str, port: int) -> bool | None:
    try:
        return _get(host, port, "/-/healthz", TIMEOUT)[0] == 200
    except ConnectionError:
        return False
    except (OSError, http.client.HTTPException):
        return None  # silence may be our own network's


def probe_proxies(hosts: Mapping[str, str], port: int) -> dict[str, bool]:
    """By the same keys. The head's list can call a proxy healthy while its own check fails."""
    pool = ThreadPoolExecutor(AT_ONCE)
    asked = {pool.submit(_passes, host, port): key for key, host in hosts.items()}
    done, _ = wait(asked, DEADLINE)
    pool.shutdown(wait=False, cancel_futures=True)
    return {asked[each]: passes for each in done if (passes := each.result()) is not None}


class _Http(msgspec.Struct):
    host: str | None = None
    port: int = 8000


class _Details(msgspec.Struct):
    proxy_location: str | None = None
    http_options: _Http | None = None


def serve_setup(head_ip: str, port: int, token: str) -> ServeSetup | None:
    """None if Serve has not started, or the head has no dashboard that will say."""
    with suppress(OSError, http.client.HTTPException, ValueError):
        status, body = _get(head_ip, port, "/api/serve/applications/", 3 * TIMEOUT, token)
        details = msgspec.json.decode(body, type=_Details)
        if status == 200 and (options := details.http_options):
            return ServeSetup(details.proxy_location or "", options.host or "", options.port)
    return None
