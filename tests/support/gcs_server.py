"""Simulated Ray behind GCS's own wire protocol, for clusters too large to run."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from types import SimpleNamespace

import grpc

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.model.gcs import NodeId

STATUS = {"busy": 1, "dead": 2, "idle": 3, "draining": 4}
JOB, ALIVE = b"\1\0\0\0", 2


class GcsServer(grpc.GenericRpcHandler):
    def __init__(self, ray, lock, address):
        self._ray, self._lock, self._report = ray, lock, pb.AutoscalerReport()
        self._server = grpc.server(ThreadPoolExecutor(8), [self])
        self.port = self._server.add_insecure_port(address)
        self._server.start()

    def close(self):
        self._server.stop(0)

    def service(self, details):
        def handle(data, context):
            with self._lock:
                return (
                    getattr(self, details.method.rpartition("/")[2])(data) or pb.Nothing()
                ).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)

    def GetClusterStatus(self, _):
        state, status = self._ray.read(), pb.ClusterStatus(report=self._report)
        status.resources.session = state.session
        for node in state.nodes:
            status.resources.nodes.add(
                id=bytes.fromhex(node.id.hex),
                status=STATUS[node.state],
                instance=node.instance,
                ip=node.ip,
                total=node.total
                | {"node:__internal_head__" if node.is_head else f"node:{node.ip}": 1},
                available=node.available,
                idle_ms=int(node.idle_for * 1000),
            )
        for request in state.demand:
            status.resources.demand.add(shape={"resources": request.resources}, count=request.count)
        return status

    def GetAllNodeInfo(self, _):
        nodes = pb.NodeList()
        for raylet in self._ray.raylets:
            death = {"reason": 3 * (raylet.death == "drained"), "message": raylet.death}
            nodes.nodes.add(
                id=bytes.fromhex(raylet.id.hex), started_ms=int(raylet.started * 1000), death=death
            )
        return nodes

    def GetAllJobInfo(self, _):
        return pb.JobList(jobs=[{"id": JOB}])

    def GetAllActorInfo(self, data):
        request = pb.ActorsRequest.FromString(data)
        alive = (
            pb.Actor(
                job=JOB,
                state=ALIVE,
                place={"node": bytes.fromhex(raylet.id.hex)},
                class_name="Actor",
                resources=actor,
            )
            for raylet in self._ray.alive
            for actor in raylet.actors
            if request.filter.state == ALIVE
        )
        return pb.ActorList(actors=islice(alive, request.limit or None))

    def GetTaskEvents(self, _):
        pass

    def CheckAlive(self, _):
        return pb.Alive(ray_version=".".join(map(str, self._ray.version)))

    def InternalKVGet(self, _):
        return pb.GetReply(status={"code": 17})

    def InternalKVPut(self, _):
        pass

    def ReportAutoscalingState(self, data):
        self._report = pb.ReportRequest.FromString(data).report

    def DrainNode(self, data):
        request = pb.DrainRequest.FromString(data)
        node = NodeId(request.node.hex())
        is_idle = request.reason == 1
        outcome = (
            self._ray.drain_idle(node, "")
            if is_idle
            else self._ray.drain(SimpleNamespace(node=node))
        )
        return pb.DrainReply(accepted=outcome.result == "done")

    def UnregisterNode(self, data):
        request = pb.UnregisterRequest.FromString(data)
        why = request.death.message.removeprefix("Rayflex: ")
        self._ray.unregister(SimpleNamespace(node=NodeId(request.node.hex()), why=why))
