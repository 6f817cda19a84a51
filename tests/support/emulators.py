"""Google's Pub/Sub and Firestore emulators, from gcloud; and a stand-in for Cloud Tasks."""

import base64
import json
import os
import re
import secrets
import shutil
from pathlib import Path

import pytest
import requests
from flask import request
from google.cloud.tasks_v2 import CreateTaskRequest

from rayflex.model.times import parse_time
from rayflex.sandbox.compute.vm import Refusal
from rayflex.sandbox.processes import free_port, is_listening, wait_for

PROJECT_NUMBER = "123456789012"
FIRESTORE = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"


def _jar(pattern):
    gcloud = shutil.which("gcloud")
    found = sorted(Path(gcloud).resolve().parents[1].glob(f"platform/{pattern}")) if gcloud else []
    if not found or not shutil.which("java"):
        pytest.skip(f"this needs Java, and gcloud's component {pattern.partition('/')[0]}")
    return str(found[-1])


class Emulators:
    def __init__(self, processes):
        commands = {
            "PUBSUB": ["-jar", _jar("pubsub-emulator/lib/*-all.jar")],
            "FIRESTORE": ["-cp", _jar("cloud-firestore-emulator/*.jar"), FIRESTORE],
        }
        ports = {name: free_port() for name in commands}
        for name, port in ports.items():
            command = [
                "java",
                "-XX:TieredStopAtLevel=1",
                *commands[name],
                "--host=127.0.0.1",
                f"--port={port}",
            ]
            processes.start(name.lower(), command, os.environ)
        wait_for("the emulators", lambda: all(map(is_listening, ports.values())))
        self._hosts = {f"{name}_EMULATOR_HOST": f"127.0.0.1:{port}" for name, port in ports.items()}

    def new_project(self):
        """The settings of an installation that has nothing in it."""
        project = f"p{secrets.token_hex(4)}"
        return self._hosts | {
            "RAYFLEX_PROJECT": project,
            "RAYFLEX_PROJECT_NUMBER": PROJECT_NUMBER,
            "RAYFLEX_REGION": "us-central1",
        }

    def _pubsub(self, verb, path, **body):
        reply = requests.request(
            verb, f"http://{self._hosts['PUBSUB_EMULATOR_HOST']}/v1/{path}", json=body
        )
        reply.raise_for_status()
        return reply.json()

    def subscribe(self, topic, push=None):
        self._pubsub("PUT", topic)
        how = {"pushConfig": {"pushEndpoint": push}, "ackDeadlineSeconds": 60} if push else {}
        self._pubsub("PUT", topic.replace("/topics/", "/subscriptions/"), topic=topic, **how)

    def publish(self, topic, data):
        self._pubsub(
            "POST", f"{topic}:publish", messages=[{"data": base64.b64encode(data).decode()}]
        )

    def pull(self, topic):
        name = topic.replace("/topics/", "/subscriptions/")
        found = self._pubsub("POST", f"{name}:pull", maxMessages=100, returnImmediately=True)
        if received := found.get("receivedMessages", []):
            self._pubsub("POST", f"{name}:acknowledge", ackIds=[each["ackId"] for each in received])
        return [each["message"] for each in received]


def cloud_tasks(queue, created=None):
    """For the stand-in's REST API. Tasks wait in the embedded queue, which the runner delivers.

    As under a customer's own encryption key, queues route nothing: a task goes where it says.
    """
    used = set() if created is None else created

    def get_project(project):
        return {"projectId": project, "projectNumber": PROJECT_NUMBER}

    def create_task(project, region, name):
        CreateTaskRequest.from_json(request.get_data())  # Google's schema refuses what it would
        task = request.get_json(force=True)["task"]
        if not task["name"].startswith(
            f"projects/{project}/locations/{region}/queues/{name}/tasks/"
        ):
            raise Refusal(400, "invalid", "The task's name is not under its queue")
        if task["name"] in used:
            raise Refusal(409, "alreadyExists", "A task with this name existed too recently")
        used.add(task["name"])
        call = task["httpRequest"]
        address = rf"(https://rayflex-([a-z-]+)-{PROJECT_NUMBER}\.us-central1\.run\.app)/"
        invoker = f"rayflex-invoker@{project}.iam.gserviceaccount.com"
        to = re.fullmatch(address, call["url"])
        if to and call.get("oidcToken") == {"serviceAccountEmail": invoker, "audience": to[1]}:
            body = json.loads(base64.b64decode(call["body"]))
            queue.put(to[2].replace("-", "_"), body, due=parse_time(task["scheduleTime"]))
        return task

    return [
        ("GET", "/v1/projects/<project>", get_project),
        ("POST", "/v2/projects/<project>/locations/<region>/queues/<name>/tasks", create_task),
    ]
