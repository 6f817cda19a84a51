"""The commands, with Google's Cloud Storage client against the stand-in."""

import gzip
import hashlib
import json
import os
import random

import pytest

from rayflex.clients import storage as client
from rayflex.clients.storage import UNUSED
from rayflex.platforms.compute.mounts import checks
from rayflex.sandbox.storage import BUCKET
from tests.support.files import launcher, write_tree
from tests.support.world import KEY

CONTENT = "what only the bucket may hold"
MANAGE = ("--mode=manage", "--worker-account=w@p.iam")


@pytest.fixture
def code(tmp_path, monkeypatch):
    folder = write_tree(tmp_path / "project/code", {"job.py": CONTENT})
    monkeypatch.chdir(folder.parent)
    return folder


@pytest.fixture
def enroll(rayflex, world, code, monkeypatch):
    monkeypatch.setenv("RAYFLEX_BUCKET", BUCKET)
    world.up(enroll=False)

    def run(*flags, **keys):
        document = launcher(**{"file_mounts": {"~/code": "./code"}} | keys)
        (code.parent / "cluster.yaml").write_text(json.dumps(document))
        return rayflex("enroll", "cluster.yaml", *flags)

    return run


@pytest.fixture
def storage(world):
    return world.api.storage


def words(text):
    return " ".join(text.split())


def test_the_same_files_are_stored_once_and_a_change_is_shown_and_is_a_new_revision(
    enroll, world, storage, code
):
    assert "files ~/code: 1 file, 29 bytes" in words(enroll(*MANAGE).out)
    first = world.store.enrolment(KEY).cluster.revision
    os.utime(code / "job.py", (5, 5))
    assert enroll("--json").json["changes"] == [] and storage.uploads == 1
    assert world.store.enrolment(KEY).cluster.revision == first

    (code / "job.py").write_text("new")
    assert enroll("--dry-run").code == 0 and storage.uploads == 1
    assert [change["name"] for change in enroll("--json").json["changes"]] == ["files ~/code"]
    assert storage.uploads == 2 and world.store.enrolment(KEY).cluster.revision != first


def test_an_archive_of_several_chunks_arrives_whole(enroll, storage, code, monkeypatch):
    monkeypatch.setattr(client, "CHUNK", 2**18)
    (code / "weights").write_bytes(random.Random(0).randbytes(600_000))
    (mount,) = enroll(*MANAGE, "--json").json["file_mounts"]

    content = storage.objects[f"{KEY}/{mount['sha256']}.tar.gz"].content
    assert hashlib.sha256(gzip.decompress(content)).hexdigest() == mount["sha256"]


def test_workers_are_launched_and_no_content_is_in_metadata_the_store_or_a_log(
    enroll, world, capsys
):
    ran = enroll(*MANAGE, worker={"min_workers": 1})
    world.run(30)

    (worker,) = world.workers
    assert 'step \\"file_mounts 1\\"' in (metadata := json.dumps(worker.properties))
    stored = repr([world.store.enrolment(KEY), *world.store.rounds(KEY, 0, 1e12, pytest.fail)])
    assert CONTENT not in metadata + stored + ran.out + ran.err + capsys.readouterr().out


def test_an_archive_goes_a_week_after_its_last_use_and_never_while_enrolled(enroll, storage, code):
    def version(text):
        (code / "job.py").write_text(text)
        return f"{KEY}/{enroll(*MANAGE, '--json').json['file_mounts'][0]['sha256']}.tar.gz"

    first, second, third = map(version, "123")
    assert [UNUSED in storage.objects[n].metadata for n in (first, second, third)] == [1, 1, 0]
    for name in (first, second):
        storage.objects[name].metadata[UNUSED] = "1"

    assert version("1") == first and storage.uploads == 3
    assert storage.objects.keys() == {first, third} and not storage.objects[first].metadata


@pytest.mark.parametrize("command", ["unenroll", "release"])
def test_leaving_clears_the_files_even_after_stepping_back(enroll, rayflex, storage, command):
    enroll(*MANAGE)
    enroll("--mode=observe")

    assert "Deleted 1 archive" in rayflex(command, "demo").out and not storage.objects


def test_files_that_cannot_be_cleared_are_named(enroll, rayflex, storage):
    enroll(*MANAGE)
    storage.denied = {"storage.objects.delete"}
    ran = rayflex("unenroll", "demo")

    assert ran.code == 0 and f"gs://{BUCKET}/{KEY}/" in ran.out


def sparse(path):
    path.touch()
    os.truncate(path, 2**40)


@pytest.mark.parametrize(
    ("spoil", "keys", "said"),
    [
        (lambda path: None, {"file_mounts": {"~/code": "gone"}}, "/gone' does not exist"),
        (lambda path: None, {"file_mounts": {"$HOME/code": "code"}}, "not a plain path"),
        (sparse, {}, "over the limit of 2 GiB, with files like 'bad'"),
        (os.mkfifo, {}, "'bad' is a pipe"),
        (lambda path: path.symlink_to(".."), {}, "the link 'bad' leaves its folder"),
    ],
)
def test_a_bad_mount_is_refused_for_manage_and_is_only_an_obstacle_otherwise(
    enroll, world, storage, code, spoil, keys, said
):
    spoil(code / "bad")
    ran = enroll(*MANAGE, **keys)
    assert ran.code == 2 and "file_mounts: '" in ran.err and said in words(ran.err)
    assert not world.store.enrolled()

    ran = enroll("--mode=assist", "--json", **keys)
    assert ran.code == 0 and said in ran.json["obstacles"][0]["message"] and not storage.objects


def test_a_mount_is_walked_once_to_check_it_and_to_name_its_archive(enroll, monkeypatch):
    walks, listing = [], checks.listing
    monkeypatch.setattr(checks, "listing", lambda *given: walks.append(given) or listing(*given))

    assert enroll(*MANAGE, "--dry-run").code == 0 and len(walks) == 1


def test_nothing_leaves_the_machine_before_manage(enroll, storage):
    assert enroll("--mode=assist", MANAGE[1], "--json").json["obstacles"] == []
    assert not storage.objects


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"cluster_synced_files": ["~/code/job.py", "~/code/"]}, []),
        ({"cluster_synced_files": ["~/code/made-on-the-head"]}, ["cluster_synced_files"]),
        ({"file_mounts_sync_continuously": True}, ["file_mounts_sync_continuously"]),
        ({"file_mounts_sync_continuously": True, "file_mounts": {}}, []),
        ({"file_mounts": {"~/.ray/auth_token": "code/job.py"}}, ["auth_mode"]),
        ({"worker": {"node_config": {"serviceAccounts": [{"email": "e"}]}}}, ["file_mounts"]),
    ],
)
def test_what_cannot_be_carried_is_named(enroll, keys, named):
    assert [o["subject"] for o in enroll(*MANAGE, "--json", **keys).json["obstacles"]] == named


def test_manage_needs_a_bucket_and_an_account_and_then_remembers_both(enroll, monkeypatch):
    monkeypatch.delenv("RAYFLEX_BUCKET")
    ran = enroll("--mode=manage")
    assert ran.code == 1 and "RAYFLEX_BUCKET" in ran.out and "--worker-account" in ran.out

    monkeypatch.setenv("RAYFLEX_BUCKET", BUCKET)
    enroll(*MANAGE)
    monkeypatch.delenv("RAYFLEX_BUCKET")
    assert enroll("--json").json["scaled_by"] == "rayflex"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"access": {"publicAccessPrevention": "inherited"}}, "--public-access-prevention"),
        ({"denied": {"storage.objects.create"}}, f"{BUCKET}: Permission 'storage.objects.create'"),
    ],
)
def test_nothing_is_enrolled_if_the_bucket_will_not_do(enroll, world, storage, fault, said):
    vars(storage).update(fault)
    ran = enroll(*MANAGE)

    assert ran.code and said in words(ran.err)
    assert not world.store.enrolled() and not storage.objects


def test_status_tells_of_a_change_only_where_there_is_one_to_see(enroll, rayflex, code):
    def has_changed():
        (cluster,) = rayflex("status", "--json").json["clusters"]
        return "FilesChanged" in [finding["cause"] for finding in cluster["findings"]]

    enroll(*MANAGE, rsync_exclude=["*.log"])
    write_tree(code, {"run.log": "x", "job.py": CONTENT})
    assert not has_changed()
    (code / "job.py").write_text(CONTENT.upper())
    assert has_changed()
    code.rename(code.with_name("elsewhere"))
    assert not has_changed()


def test_doctor_finds_an_archive_that_has_gone(enroll, rayflex, storage):
    def check():
        checks = rayflex("doctor", "--wait=0", "--json").json["checks"]
        return next(each for each in checks if each["name"] == "files of demo")

    enroll(*MANAGE)
    assert check()["passed"]
    storage.objects.clear()
    assert not check()["passed"] and "'~/code'" in check()["message"]
    enroll()
    assert check()["passed"]
