"""Which rules, actions and causes the histories have reached in this process."""

import typing
from collections import Counter

from rayflex.model.actions import Action
from rayflex.model.status import Cause
from rayflex.rules.diagnosis.gcs import retries
from rayflex.rules.table import GUARDS, NOTES, RULES
from rayflex.rules.view import Wake

reached = set()


def _name(rule):
    return f"rule {rule.__module__.rpartition('.')[2]}.{rule.__name__}"


_RULES = [_name(rule) for rule in (*(rule for _, rule in (*RULES, *GUARDS)), *NOTES)]
_ACTIONS = [f"action {action.__struct_config__.tag}" for action in typing.get_args(Action)]


def unreached(by_all):
    """The rules and actions; and the causes."""
    causes = (f"cause {cause}" for cause in Cause)
    return tuple(
        [name for name in names if name not in by_all] for names in (_RULES + _ACTIONS, causes)
    )


def note(plan):
    reached.update(f"action {action.kind}" for action in plan.actions)
    reached.update(f"cause {each.cause}" for each in plan.findings)


def _watch(table, index):
    """A rule is reached once it finds or does something; a guard, once it changes something."""
    row = table[index]
    rule = row[1] if isinstance(row, tuple) else row

    def watched(view, *proposed):
        effects = list(rule(view, *proposed))
        own = [each for each in effects if not isinstance(each, Wake)]
        is_timer = rule is retries and any(wake.at > view.now for wake in effects)
        if is_timer or Counter(map(repr, own)) != Counter(
            repr(action) for actions in proposed for action in actions
        ):
            reached.add(_name(rule))
            table[index] = row
        return effects

    table[index] = (row[0], watched) if isinstance(row, tuple) else watched


def watch():
    for table in (RULES, GUARDS, NOTES):
        for index in range(len(table)):
            _watch(table, index)
