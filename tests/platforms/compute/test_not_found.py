"""Only Compute's own word about the very VM shows that it is gone."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rayflex.clients.compute.api import Zone
from rayflex.clients.google import Google
from rayflex.clients.google_errors import GoogleError
from rayflex.model.actions import Remove, Reroute, Result
from rayflex.model.status import Cause
from rayflex.sandbox.compute.rest import Trouble
from rayflex.sandbox.compute.vm import Refusal, not_found
from tests.support.world import KEY

OTHER_WORDS = {
    "project": not_found("projects/demo-project"),
    "zone": not_found("projects/demo-project/zones/us-central1-a"),
    "another vm": not_found("projects/demo-project/zones/us-central1-a/instances/other"),
    "gateway": Refusal(404, "", "no route"),
    "revoked role": Refusal(403, "forbidden", "Required 'compute.instances.get' permission"),
}
other_words = pytest.mark.parametrize("refusal", OTHER_WORDS.values(), ids=OTHER_WORDS)


@other_words
def test_no_other_refusal_costs_a_working_cluster_its_nodes(world, refusal):
    world.up(adopt=2)
    world.ray.want(2)
    world.run(30)
    world.api.unlisted = {vm.name for vm in world.workers}
    world.api.troubles.append(Trouble("get_instance", refusal, times=10**6))
    world.writes.clear()
    world.run(200)

    assert not world.cluster_writes and len(world.store.ledger(KEY).records) == 3


@other_words
def test_nor_does_it_make_a_delete_or_a_detach_done(world, refusal):
    world.up(adopt=1)
    site = world.services.site(KEY)
    worker = site.inventory(world.store.ledger(KEY), (), world.now).machines[-1]
    world.api.troubles += [Trouble("delete", refusal), Trouble("set_endpoints", refusal)]
    world.cloud.endpoint_groups["us-central1-a", "serve"] = []
    world.enroll(choices={"endpoint_group": "serve"})
    site = world.services.site(KEY)

    assert site.handlers()[Remove](Remove(worker, Cause.IDLE, "")).result is Result.FAILED
    assert site.handlers()[Reroute](Reroute((worker,), False, "")).result is Result.FAILED


@pytest.mark.parametrize(("status", "body"), [(404, b"<html>Not Found</html>"), (200, b"{}")])
def test_an_answer_that_is_not_computes_is_no_word_of_a_vm(status, body):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(GoogleError):
            Zone(Google(f"http://127.0.0.1:{server.server_port}"), "p", "z").instance("vm")


def test_an_operation_that_is_not_found_has_not_ended(world):
    world.up(max_workers=2)
    world.cloud.operation_time, world.cloud.stock = 100, 0
    world.ray.want(2)
    while not world.store.ledger(KEY).intents:
        world.run(1)
    world.cloud.operations.clear()
    world.run(90)
    assert world.api.calls["bulk_insert"] == 1

    world.cloud.operation_time, world.cloud.stock = 3, None
    world.run(200)
    assert world.ray.running == 2
