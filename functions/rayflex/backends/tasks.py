"""Timers on Cloud Tasks: a queue for each function."""

import base64
import json
from functools import cached_property
from http import HTTPStatus
from typing import Any

from rayflex.clients.google import Google
from rayflex.clients.google_errors import TIMEOUT, translated
from rayflex.model.events import cloud_event, target_of
from rayflex.model.signals import Event
from rayflex.model.times import format_time
from rayflex.settings import Settings


class CloudTimers:
    def __init__(self, google: Google, settings: Settings) -> None:
        self._google, self._settings = google, settings

    @cached_property
    def _session(self) -> Any:
        """For one call, Google's client for Tasks would add a sixth to each cold start."""
        from google.auth.transport.requests import AuthorizedSession

        return AuthorizedSession(self._google.credentials)

    @cached_property
    def _project_number(self) -> str:
        if number := self._settings.project_number:
            return number
        project = self._settings.project
        what = "RAYFLEX_PROJECT_NUMBER is not set, and the project"
        found = self._google.call("cloudresourcemanager", f"v1/projects/{project}", what)
        return str(found["projectNumber"])

    def schedule(self, task: Event) -> None:
        from google.api_core.exceptions import from_http_response

        settings, function = self._settings, target_of(task)
        queue = settings.queue(function)
        host = f"{settings.service(function)}-{self._project_number}"
        # Each task has its own address: under a customer's encryption key, a queue may not route.
        address = f"https://{host}.{settings.region}.run.app"
        request = {
            "url": f"{address}/",
            "oidcToken": {"serviceAccountEmail": settings.invoker, "audience": address},
            "httpMethod": "POST",
            "headers": {"Content-Type": "application/cloudevents+json"},
            "body": base64.b64encode(json.dumps(cloud_event(task)).encode()).decode(),
        }
        body = {
            "name": f"{queue}/tasks/{task.id}",  # a digest: names in sequence are slow there
            "scheduleTime": format_time(task.time),
            "httpRequest": request,
        }
        url = f"{self._google.endpoint('cloudtasks')}/v2/{queue}/tasks"
        with translated("Cloud Tasks"):
            reply = self._session.post(url, json={"task": body}, timeout=TIMEOUT)
            if not reply.ok and reply.status_code != HTTPStatus.CONFLICT:  # it is set already
                raise from_http_response(reply)
