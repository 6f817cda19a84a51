"""Events on Pub/Sub, in the binary mode of CloudEvents' binding."""

from functools import cached_property
from typing import Any

from cloudevents.conversion import to_binary

from rayflex.clients.google import Google
from rayflex.clients.google_errors import ONCE, translated
from rayflex.model.events import as_cloud_event, target_of
from rayflex.model.signals import Event
from rayflex.settings import Settings


class PubSubBus:
    def __init__(self, google: Google, settings: Settings, emulator: str = "") -> None:
        self._google, self._settings, self._emulator = google, settings, emulator

    @cached_property
    def _client(self) -> Any:
        """The plain client: the usual one batches on a thread, which stops with the CPU."""
        import grpc
        from google.pubsub_v1 import PublisherClient

        if not self._emulator:
            return PublisherClient(credentials=self._google.credentials)
        transport: Any = PublisherClient.get_transport_class("grpc")
        return PublisherClient(transport=transport(channel=grpc.insecure_channel(self._emulator)))

    def publish(self, event: Event) -> None:
        attributes, data = to_binary(as_cloud_event(event))
        self._send(target_of(event), {"data": data, "attributes": attributes})

    def forward(self, function: str, body: bytes) -> None:
        self._send(function, {"data": body})

    def _send(self, target: str, message: dict[str, Any]) -> None:
        with translated("Pub/Sub"):
            topic = self._settings.topic(target)
            self._client.publish(topic=topic, messages=[message], **ONCE)
