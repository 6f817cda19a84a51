"""`rayflex set` against the real API server."""

import json
import sys

import pytest

from rayflex.cli.app import main
from rayflex.model.cluster import Mode
from rayflex.model.control import Wanted
from rayflex.model.errors import Unavailable
from rayflex.wiring import wire
from tests.support.kuberay.objects import annotation

pytestmark = [pytest.mark.slow, pytest.mark.operator(since=(1, 3))]
RAY_SCALES = {"start": {"no-monitor": "false"}, "enableInTreeAutoscaling": True}
MODE, POLICY = "rayflex.dev/mode", "rayflex.dev/policy"


@pytest.fixture
def set_(kube, monkeypatch, capsys):
    def run(*words, code=0, user="admin", name=""):
        monkeypatch.setattr(sys, "argv", ["rayflex", "set", name or kube.name, *words])
        for variable, value in kube.environment(user).items():
            monkeypatch.setenv(variable, value)
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == code, out + err
        return json.loads(out) if "--json" in words else " ".join(f"{out} {err}".split())

    return run


def until_the_new_head(kube):
    """The operator runs while the old head terminates, and so it has seen the new spec by then."""
    kube.operator.reconcile()
    kube.step(3)


def test_settings_are_merged_and_a_bad_one_changes_nothing(kube, set_):
    kube.create("assist", policy="idle_timeout = 5 mute=true")
    kube.kubectl("annotate", "namespace", kube.namespace, f"{POLICY}=spare=1, mute=false")
    before = kube.cluster
    for words, message in {
        "price.gpu=1": "no group named 'gpu'",
        "max-replicas.cpu=few": "error: max-replicas.cpu: Expected",
        "idle_timeout=-1": "error: idle_timeout: Expected",
        "--unset=idle_timout": "Did you mean idle_timeout?",
        "spend_cap=5": "needs a price for cpu",
        "token-secret=t": "only for VMs",
        "pool.cpu=us-central1-b:spot": "zone: us-central1-b and cloud.google.com/gke-spot",
    }.items():
        assert message in set_("backoff=1", words, code=2)
    assert "spare 1 -> 2" in set_("spare=2", "--dry-run") and kube.cluster == before

    said = set_("price.cpu=2", "spend_cap=9", "max-replicas.cpu=3", "--unset=mute")
    cluster = kube.services.site(kube.key).cluster
    assert "mute true -> false" in said and "mute=false still comes from its namespace" in said
    assert annotation(kube.cluster, POLICY) == "idle_timeout=5, spend_cap=9"
    assert (cluster.groups[0].cost, cluster.groups[0].max, cluster.policy.spare) == (2, 3, 1)


def test_only_anothers_change_of_the_settings_stops_it(kube):
    kube.create("assist")
    site = wire(kube.environment("admin")).site
    first, second = (site(kube.key).change(Wanted(values={"spare": [n]})) for n in "12")
    kube.step(2)  # which writes a status
    first.acts[0].run()

    with pytest.raises(Unavailable, match="Someone else has just changed"):
        second.acts[0].run()
    assert annotation(kube.cluster, POLICY) == "spare=1"


def test_it_names_what_the_functions_account_lacks_and_the_command_that_grants_it(kube):
    kube.create("observe")
    site, account = wire(kube.environment("admin")).site(kube.key), "functions@p.iam"
    assert site.lacking(Mode.ASSIST, "observe") == ["patch pods", "delete pods"]
    assert site.lacking(Mode.ASSIST, account)

    kube.plane.kubectl(*site.change(Wanted(Mode.ASSIST, account=account)).grant.command.split()[1:])
    assert site.lacking(Mode.MANAGE, account) == ["patch rayclusters", "patch rayservices"]


def test_it_hands_over_only_with_consent_and_the_right_to_finish(kube, set_):
    kube.create("assist", **RAY_SCALES)
    assert "No function is looking" in set_("mode=manage", "--yes", code=1)
    kube.act_as("manage")
    kube.step(3)
    heads, spec = kube.named("head"), kube.cluster["spec"]
    assert "Add --yes" in set_("mode=manage", code=2)
    assert "lack: patch rayclusters" in set_("mode=manage", "--yes", code=1, user="assist")
    assert (kube.cluster["spec"], annotation(kube.cluster, MODE)) == (spec, "assist")

    assert "RESTARTS RAY, and ends its running jobs" in set_("mode=manage", "--yes")
    until_the_new_head(kube)
    kube.ray.want(1)
    kube.step(3)
    assert kube.named("head") not in ([], heads)
    assert kube.ray.running == 1 and kube.status().mode == "manage" and not kube.alarms()
    assert "Nothing scales it" in set_("mode=assist")


def test_a_handover_whose_spec_is_changed_already_still_restarts_the_head(kube, set_):
    kube.create("manage", **RAY_SCALES)
    kube.step(3)
    heads, no_monitor = kube.named("head"), "/spec/headGroupSpec/rayStartParams/no-monitor"
    kube.edit(("/spec/enableInTreeAutoscaling", False), (no_monitor, "true"))
    assert "RESTARTS RAY" in set_("mode=manage", "--yes")
    until_the_new_head(kube)

    assert kube.named("head") not in ([], heads) and "It is so already" in set_("mode=manage")


def test_a_services_next_cluster_has_the_settings_and_the_mode(kube, set_):
    kube.create_owner("RayService", "assist", kube.cluster_spec(**RAY_SCALES))
    kube.act_as("manage")
    kube.step(3)
    set_("spare=1", name=kube.owner["metadata"]["name"])
    assert annotation(kube.cluster, POLICY) == annotation(kube.owner, POLICY) == "spare=1"
    assert not kube.services.site(kube.key).ray.service.copies

    old, said = kube.cluster_path, set_("mode=manage", "--yes", "--json")
    kube.name = kube.next_cluster()
    assert said["scaled_by"] == "ray" and annotation(kube.api.get(old), MODE) == "assist"
    assert [annotation(kube.cluster, key) for key in (MODE, POLICY)] == ["manage", "spare=1"]
    assert not kube.cluster["spec"]["enableInTreeAutoscaling"]
