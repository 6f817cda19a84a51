"""Files go up with Google's client, and come down with the generated script, run by bash."""

import getpass
import gzip
import os
import shlex
import subprocess
import time

import pytest

from rayflex.clients.google import Google
from rayflex.model.actions import Launch
from rayflex.model.cluster import Mode
from rayflex.platforms.compute.launch.head_script import head_metadata
from rayflex.platforms.compute.launch.startup_script import startup_script
from rayflex.platforms.compute.launcher.enrolling import Choices, enrolment
from rayflex.platforms.compute.mounts.keeping import upload
from rayflex.platforms.compute.mounts.packing import with_mounts
from rayflex.sandbox.processes import wait_for
from rayflex.sandbox.storage import BUCKET
from tests.platforms.compute.launch.test_startup_script import ENGINE, NAME, Machine
from tests.support.files import launcher_file, write_tree
from tests.support.real_ray import real_ray

DOCKER = {"image": "ray:cpu", "container_name": "box"}
IMAGE_WITH_A_HOME = ENGINE.replace("\n[", '\n[ "$1 $3" = "image -f" ] && echo HOME=/home/ray\n[')
STAGING = "tmp/ray_tmp_mount/demo"
JOB = "ray.remote(resources={'widget': 1})(lambda: __import__('shipped').answer()).remote()"


class Vm(Machine):
    """Its home is also the root of its disk."""

    def __init__(self, folder, world):
        (folder / "vm").mkdir()
        super().__init__(folder / "vm")
        self.google, self.cloud, self.storage = (
            Google(world.api.url),
            world.cloud,
            world.api.storage,
        )
        self.code = write_tree(folder / "code", {"job.py": "job", "lib/.env": "env"})
        self.takes_attributes = True

    def enroll(self, mounts, worker=None, **keys):
        # Never Ray's defaults: they hold `ray stop`.
        keys = {"setup_commands": [], "worker_start_ray_commands": ["touch started"]} | keys
        keys |= {"head_start_ray_commands": ["true"], "auth": {"ssh_user": getpass.getuser()}}
        sources = {target: str(self.code / source) for target, source in mounts.items()}
        file = launcher_file(worker, file_mounts=sources, **keys)
        choices = Choices(Mode.MANAGE, token_secret="ray-token", worker_account="w@p.iam")
        self.enrolled = with_mounts(enrolment(file, "f", choices), file, BUCKET, {})
        self.cloud.secrets[self.enrolled.token_secret] = self.token
        upload(self.google, self.enrolled)

    def as_worker(self):
        action = Launch("cpu", 1, "", head_ip="127.0.0.1", ray_version="2.61.0")
        (group,) = self.enrolled.cluster.groups
        return self._command(startup_script(self.enrolled, group, action, self.google, ""))

    def as_head(self, stop):
        until, start = time.time() + 400, self.enrolled.head
        items = head_metadata({}, self.enrolled, start, self.google, stop, until)
        return self._command(items["startup-script"])

    def _command(self, script):
        (self.home / "startup").write_text(script)
        return ["bash", str(self.home / "startup")]

    def run(self, command, code=0):
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, start_new_session=True
        )
        assert done.returncode == code, done.stdout + self.log.read_text()

    def docker_run(self):
        return [call for call in self.read("engine.log").splitlines() if call[:4] == "run "][-1]


@pytest.fixture
def vm(tmp_path, world):
    vm = Vm(tmp_path, world)
    yield vm
    vm.server.shutdown()


@pytest.mark.slow
def test_a_worker_runs_code_that_came_by_file_mounts(vm):
    write_tree(vm.code, {"shipped.py": "def answer(): return __file__, 6 * 7"})
    with real_ray() as ray:
        ray.start_head()
        vm.token = ray.nodes.token
        vm.install("ray", f'#!/bin/sh\nexec {shlex.join(ray.nodes.ray)} "$@"\n')
        start = f"ray start --address=$RAY_HEAD_IP:{ray.port} {shlex.join(ray.nodes.flags())}"
        vm.enroll(
            {"~/app": "."},
            {"resources": {"CPU": 1, "widget": 1}},
            worker_start_ray_commands=[f"PYTHONPATH=~/app {start}"],
        )
        ray.processes.start("startup", vm.as_worker(), vm.environment)
        wait_for("the worker", lambda: ray.node(NAME))
        with ray.driver() as driver:
            answer = driver.run(f"ray.get({JOB}, timeout=120)")

    assert answer == [str(vm.home / "app/shipped.py"), 42]


def test_files_are_where_rsync_would_put_them_before_any_command_and_at_each_boot(vm):
    nasty = "it's $(touch pwned) \\ é\n-x"
    write_tree(vm.code, {nasty: "odd"})
    (vm.code / "job.py").chmod(0o750)
    (vm.code / "link").symlink_to("lib/.env")
    (vm.code / os.fsdecode(b"\xff")).mkdir()
    write_tree(vm.home, {"there/mine": "kept"})
    folders = {"~/app": ".", "/opt/it's here/": "lib/", "there": "lib"}
    files = {"~/etc/renamed": "link", "~/into/": nasty, "~/there": "job.py", "~": "job.py"}
    vm.enroll(folders | files, initialization_commands=["cp app/job.py seen"])
    for _ in range(2):
        vm.run(vm.as_worker())

    expected = {"seen": "job", "opt/it's here/.env": "env", "there/.env": "env", "job.py": "job"}
    expected |= {"there/mine": "kept", "there/job.py": "job", "etc/renamed": "env"}
    expected |= {f"into/{nasty}": "odd", f"app/{nasty}": "odd"}
    assert {name: vm.read(name) for name in expected} == expected
    assert (vm.home / "app/link").is_symlink() and (vm.home / os.fsdecode(b"app/\xff")).is_dir()
    status = (vm.home / "app/job.py").stat()
    assert status.st_mode & 0o777 == 0o750 and time.gmtime(status.st_mtime).tm_year > 1980
    assert not (vm.home / "pwned").exists()


@pytest.mark.parametrize("fault", ["altered", "denied"])
def test_an_archive_that_is_wrong_or_withheld_is_not_unpacked_and_its_step_is_named(vm, fault):
    vm.enroll({"~/app": "."})
    (stored,) = vm.storage.objects.values()
    if fault == "altered":
        stored.content = gzip.compress(gzip.decompress(stored.content).replace(b"job\0", b"bad\0"))
    else:
        vm.storage.denied = {"storage.objects.get"}
    vm.run(vm.as_worker(), code=1)

    assert vm.attributes == {"rayflex/failed": "file_mounts 1"}
    assert not (vm.home / "app").exists() and not (vm.home / "started").exists()


@pytest.mark.parametrize(("engine", "home"), [(ENGINE, "/root"), (IMAGE_WITH_A_HOME, "/home/ray")])
def test_a_container_has_them_bound_from_rays_staging_folder(vm, engine, home):
    vm.install("docker", engine)
    vm.enroll({"~/app": ".", "/etc/a job": "job.py"}, docker=DOCKER)
    vm.run(vm.as_worker())

    at = vm.home / STAGING
    assert f"-v {at}/~/app:{home}/app -v {at}/etc/a job:/etc/a job " in vm.docker_run()
    assert vm.read(f"{STAGING}/~/app/job.py") == vm.read(f"{STAGING}/etc/a job") == "job"


def test_a_restarted_head_binds_its_own_files_and_fetches_them_only_if_tmp_was_emptied(vm):
    vm.install("docker", ENGINE)
    vm.enroll({"~/app": "."}, docker=DOCKER)
    vm.run(vm.as_head("48-1"))
    assert vm.read(f"{STAGING}/~/app/job.py") == "job"

    write_tree(vm.home, {f"{STAGING}/~/app/job.py": "newer"})
    vm.run(vm.as_head("48-2"))
    assert vm.read(f"{STAGING}/~/app/job.py") == "newer"
    assert f"-v {vm.home}/{STAGING}/~/app:/root/app " in vm.docker_run()


def test_without_docker_a_restarted_head_fetches_only_what_was_under_tmp(vm):
    vm.enroll({"~/app": ".", "/tmp/app": "."})
    vm.run(vm.as_head("48-1"))

    assert vm.read("tmp/app/job.py") == "job" and not (vm.home / "app").exists()
