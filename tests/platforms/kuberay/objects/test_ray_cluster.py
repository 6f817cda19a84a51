import pytest

from rayflex.platforms.kuberay.objects.kinds import Metadata
from rayflex.platforms.kuberay.objects.ray_cluster import read_ray_cluster


def cluster(*ancestors, policy="", head=None, worker=None, unread=""):
    template = {"spec": {"containers": [{"env": [{"name": "PORT", "value": "6380"}]}]}}
    group = {"groupName": "cpu", "template": template, "rayStartParams": worker}
    start = {"no-monitor": "true"} | (head or {})
    annotations = {"rayflex.dev/mode": "manage", "rayflex.dev/policy": policy}
    raw = {
        "metadata": {"name": "demo", "annotations": annotations},
        "spec": {
            "headGroupSpec": {"template": template, "rayStartParams": start},
            "workerGroupSpecs": [group],
        },
    }
    found = read_ray_cluster(raw, "", ancestors, unread).cluster
    assert not found.operator.notes
    return found


def test_a_clusters_own_policy_keeps_the_rest_of_its_namespaces():
    namespace = Metadata(annotations={"rayflex.dev/policy": "spend_cap=10, idle_timeout=5"})
    policy = cluster(namespace, policy="idle_timeout = 30").policy

    assert (policy.spend_cap, policy.idle_timeout) == (10, 30)


@pytest.mark.parametrize(
    ("given", "subject"),
    [({"unread": "forbidden"}, "annotations"), ({"worker": {"resources": "$MORE"}}, "resources")],
)
def test_what_cannot_be_known_stands_in_the_way_of_manage_alone(given, subject):
    assert [obstacle.subject for obstacle in cluster(**given).obstacles] == [subject]


def test_start_parameters_may_be_quoted_or_variables():
    found = cluster(head={"port": "$PORT"}, worker={"num-cpus": '"4"'})

    assert (found.gcs_port, found.groups[0].resources) == (6380, {"CPU": 4})
