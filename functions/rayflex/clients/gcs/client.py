"""The calls that Rayflex makes to GCS, each with a deadline."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode
from msgspec.structs import replace

from rayflex.clients.gcs import gcs_pb2 as pb
from rayflex.clients.gcs.credentials import Credentials, Tls
from rayflex.clients.gcs.messages import has_reported, read_state, report_request
from rayflex.clients.gcs.raylets import ask_raylets
from rayflex.clients.gcs.work_names import with_names
from rayflex.clients.gcs.work_tables import Tables
from rayflex.model.actions import DONE, Drain, Outcome, Report, Result, Unregister
from rayflex.model.errors import Unavailable
from rayflex.model.gcs import GcsState, NodeId
from rayflex.model.status import Cause, Fault, Unknown

M = TypeVar("M", bound=Message)
AUTOSCALER = "/ray.rpc.autoscaler.AutoscalerStateService/"
NODES = "/ray.rpc.NodeInfoGcsService/"
KV = "/ray.rpc.InternalKVGcsService/"
DEADLINE = 5.0
# GCS passes a drain on to the node, which may be frozen; and it never answers the
# unregistering of a node that is already dead.
SHORT_DEADLINE = 2.0
NAMES_DEADLINE = 1.0  # for all of those calls together: a repair may be waiting behind them
DRAIN_IDLE, DRAIN_PREEMPTED = 1, 2
UNEXPECTED_TERMINATION = 2
OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 256 * 2**20),
    ("grpc.use_local_subchannel_pool", 1),  # so that no earlier failure's back-off is inherited
)
FAULTS = {
    StatusCode.UNAVAILABLE: (Cause.GCS_UNREACHABLE, "cannot be connected to"),
    StatusCode.DEADLINE_EXCEEDED: (Cause.GCS_UNREACHABLE, "does not answer in time"),
    StatusCode.UNAUTHENTICATED: (Cause.PERMISSION_DENIED, "rejects Rayflex's credentials"),
    StatusCode.UNIMPLEMENTED: (Cause.RAY_TOO_OLD, "answers, but lacks a call that Rayflex needs"),
}
# Every failure to connect has one code. Only gRPC's words tell the head's answers from silence.
ANSWERS = {
    r"Connection refused": (Cause.GCS_DOWN, "refuses connections"),
    r"SSL_ERROR_SSL|CERTIFICATE|peer name": (
        Cause.PERMISSION_DENIED,
        "and Rayflex disagree on TLS",
    ),
}


def _channel(tls: Tls | None, address: str) -> grpc.Channel:
    if tls is None:
        return grpc.insecure_channel(address, OPTIONS)
    pems = map(str.encode, (tls.authority, tls.key, tls.certificate))
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), OPTIONS)


@contextmanager
def connect(address: str, credentials: Credentials) -> Iterator["GcsClient"]:
    if not re.fullmatch(r"[ -~]*", credentials.token):
        raise Unavailable("Ray's token holds characters that no header can carry.")
    with _channel(credentials.tls, address) as channel:
        yield GcsClient(channel, address, credentials)


class GcsClient:
    def __init__(self, channel: grpc.Channel, address: str, credentials: Credentials) -> None:
        self._channel, self._address, self._tls = channel, address, credentials.tls
        token = credentials.token
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def _call(self, method: str, request: Message, reply: type[M], deadline: float = DEADLINE) -> M:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(method)
        return reply.FromString(call(request.SerializeToString(), deadline, self._metadata))

    def _fault(self, error: grpc.RpcError) -> Fault:
        cause, what = FAULTS.get(error.code(), (Cause.UNREADABLE, f"answers {error.code().name}"))
        if error.code() is StatusCode.UNAVAILABLE:
            told = (f for words, f in ANSWERS.items() if re.search(words, error.details() or ""))
            cause, what = next(told, (cause, what))
        return Fault(cause, f"GCS at {self._address} {what}.")

    def _get(self, key: bytes) -> bytes | None:
        reply = self._call(KV + "InternalKVGet", pb.GetRequest(key=key), pb.GetReply)
        return None if reply.status.code else reply.value

    def read(self, *, brief: bool = False) -> GcsState | Unknown:
        status = None
        try:
            status = self._call(AUTOSCALER + "GetClusterStatus", pb.Nothing(), pb.ClusterStatus)
            legacy_floor = self._get(b"autoscaler_resource_request")
            if brief:
                return read_state(status, pb.NodeList(), legacy_floor, time.time())
            infos = self._call(NODES + "GetAllNodeInfo", pb.Nothing(), pb.NodeList)
            version = self._call(NODES + "CheckAlive", pb.Nothing(), pb.Alive).ray_version
            has_monitor = self._get(b"AutoscalerMetricsAddress") is not None
            older_report = self._get(b"__autoscaling_status") if has_monitor else None
        except grpc.RpcError as error:
            is_late = status is not None and error.code() is StatusCode.DEADLINE_EXCEEDED
            if is_late and self._answers_from_memory():
                message = f"GCS at {self._address} answers from memory, but its storage hangs."
                return Unknown(message, Cause.GCS_STALLED)
            fault = self._fault(error)
            return Unknown(fault.message, fault.cause)
        state = read_state(status, infos, legacy_floor, time.time())
        state = replace(
            state,
            ray_version=tuple(int(number) for number in re.findall(r"\d+", version)[:3]),
            has_monitor=has_monitor,
            monitor_is_silent=has_monitor and not has_reported(state, status, older_report),
        )
        until = time.monotonic() + NAMES_DEADLINE

        def ask(method: str, request: Message, reply: type[M]) -> M | None:
            if (left := until - time.monotonic()) <= 0:
                return None
            try:
                return self._call(method, request, reply, left)
            except (grpc.RpcError, DecodeError):
                return None

        return with_names(state, status, Tables(ask))

    def _answers_from_memory(self) -> bool:
        """The KV is in Redis, if there is one, and this call is not. gRPC's health is no help."""
        try:
            self._call(NODES + "CheckAlive", pb.Nothing(), pb.Alive, SHORT_DEADLINE)
        except grpc.RpcError:
            return False
        return True

    def ask_raylets(self, addresses: Mapping[NodeId, str]) -> Mapping[NodeId, bool | None]:
        return ask_raylets(addresses, partial(_channel, self._tls))

    def _unsure(self, error: grpc.RpcError) -> Outcome:
        return Outcome(Result.UNSURE, fault=self._fault(error))

    def _drain(self, node: NodeId, reason: int, why: str, deadline: float = 0) -> Outcome:
        request = pb.DrainRequest(
            node=bytes.fromhex(node.hex),
            reason=reason,
            message=f"Rayflex: {why}",
            deadline_ms=int(deadline * 1000),
        )
        try:
            reply = self._call(AUTOSCALER + "DrainNode", request, pb.DrainReply, SHORT_DEADLINE)
        except grpc.RpcError as error:
            return self._unsure(error)
        return DONE if reply.accepted else Outcome(Result.DECLINED)

    def drain_idle(self, node: NodeId, why: str) -> Outcome:
        return self._drain(node, DRAIN_IDLE, why)

    def drain(self, action: Drain) -> Outcome:
        return self._drain(action.node, DRAIN_PREEMPTED, action.why, action.deadline)

    def unregister(self, action: Unregister) -> Outcome:
        death = pb.Death(reason=UNEXPECTED_TERMINATION, message=f"Rayflex: {action.why}")
        request = pb.UnregisterRequest(node=bytes.fromhex(action.node.hex), death=death)
        try:
            self._call(NODES + "UnregisterNode", request, pb.Nothing, SHORT_DEADLINE)
        except grpc.RpcError as error:
            state = self.read(brief=True)
            if isinstance(state, Unknown) or action.node in (n.id for n in state.nodes if n.alive):
                return self._unsure(error)
        return DONE

    def report(self, action: Report) -> Outcome:
        # Without this flag, `ray status` looks for the older autoscaler's report.
        flag = pb.PutRequest(
            key=b"__autoscaler_v2_enabled", value=b"1", overwrite=True, namespace=b"__autoscaler"
        )
        try:
            self._call(KV + "InternalKVPut", flag, pb.Nothing)
            request = report_request(action.launches, action.version)
            self._call(AUTOSCALER + "ReportAutoscalingState", request, pb.Nothing)
        except grpc.RpcError as error:
            return self._unsure(error)
        return DONE
