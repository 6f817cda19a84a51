"""Pub/Sub and Cloud Tasks in memory: each message comes at least once, and a task's name once."""

import itertools
import math

from rayflex.model.events import OUTPUT, cloud_event, target_of


class Bus:
    def __init__(self):
        self._waiting, self._names, self._serial = [], set(), itertools.count()

    def put(self, target, event, due=0):
        self._waiting.append((due, next(self._serial), target, event))

    def publish(self, event):
        if (target := target_of(event)) != OUTPUT:
            self.put(target, cloud_event(event))

    def schedule(self, task):
        if task.id not in self._names:
            self._names.add(task.id)
            self.put(target_of(task), cloud_event(task), task.time)

    def forward(self, function, body):
        self.put(function, body)

    @property
    def next_due(self):
        return min((each[0] for each in self._waiting), default=math.inf)

    def take(self, now):
        """The functions and the events that are due, oldest first."""
        due = sorted(each for each in self._waiting if each[0] <= now)
        self._waiting = [each for each in self._waiting if each[0] > now]
        return [each[2:] for each in due]
