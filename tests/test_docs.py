"""The manual names everything that the code has, and nothing that it lacks."""

import re

import pytest
from typer.testing import CliRunner

from rayflex.cli.app import app
from rayflex.cli.history.own_words import own_texts
from rayflex.model.signals import EventType
from rayflex.model.status import Cause, ConditionType
from rayflex.sandbox.runner import FUNCTIONS
from tests.support.files import ROOT
from tests.support.surface import POLICY, SETTINGS, commands, flags

COMMANDS = commands()
PAGES = {path.stem: path for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
NAMES = {
    "conditions": [*Cause, *ConditionType],
    "events": [*EventType, *FUNCTIONS],
    "settings": [*POLICY, *SETTINGS],
    "getting-started": list(COMMANDS),
}
CALL = re.compile(r"(?:^|[`|] ?|bin/|\$ |Example: |\S=\S+ )(rayflex [a-z-][^`|#\n]*)", re.MULTILINE)


def unknown_in(call):
    name = max((name for name in COMMANDS if f"{call} ".startswith(f"{name} ")), key=len)
    given = set(re.findall(r"(?<= )--?[a-z][a-z-]*", call)) - flags(COMMANDS[name]) - {"--help"}
    return given or (name == "rayflex" and not call.startswith("rayflex -"))


def table(page):
    """Each name in a first column, with the second."""
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", PAGES[page].read_text(), re.MULTILINE)
    return {name: second.strip(" `") for first, second in rows for name in first.split("`")[1::2]}


@pytest.mark.parametrize("page", NAMES)
def test_the_page_names_each(page):
    text = PAGES[page].read_text()

    assert [name for name in NAMES[page] if f"`{name}" not in text] == []


def test_each_documented_cause_and_setting_exists_with_that_default():
    ours = {
        name: told
        for name, told in table("settings").items()
        if not name.startswith(("RAY_", "FIRESTORE", "PUBSUB"))
    }
    defaults = POLICY | SETTINGS

    assert table("conditions").keys() <= own_texts() and ours.keys() == defaults.keys()
    for name, default in defaults.items():
        assert default in ("", None) or str(default).lower() in ours[name].split(), name


@pytest.mark.parametrize("page", PAGES)
def test_its_commands_flags_targets_and_links_exist(page):
    text, makefile = PAGES[page].read_text().replace("\\\n", " "), (ROOT / "Makefile").read_text()
    targets = re.findall(r"(?:^|`)make ([a-z-]+)", text, re.MULTILINE)
    links = re.findall(r"\]\((?!http)([^)#]+)", text)

    assert [call for call in CALL.findall(text) if unknown_in(call)] == []
    assert [target for target in targets if f"\n{target}:" not in makefile] == []
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_is_valid_and_whole_on_its_line(name):
    example = COMMANDS[name].help.partition("Example: ")[2].strip()
    calls = CALL.findall(example)
    shown = CliRunner().invoke(app, [*name.split()[1:], "--help"], terminal_width=78).output

    assert any(call.startswith(name) for call in calls) and not any(map(unknown_in, calls))
    assert example in shown and "...\n" not in shown.partition("Commands:")[2]
