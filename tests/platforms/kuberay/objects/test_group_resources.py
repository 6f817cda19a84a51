import pytest

from rayflex.model.errors import BadInput
from rayflex.platforms.kuberay.objects.group_resources import group_resources
from rayflex.platforms.kuberay.objects.kinds import read
from rayflex.platforms.kuberay.objects.quantities import quantity
from rayflex.platforms.kuberay.objects.spec import GroupSpec

SLICE = {
    "cloud.google.com/gke-tpu-accelerator": "tpu-v4-podslice",
    "cloud.google.com/gke-tpu-topology": "2x2x2",
}


def derived(limits=None, requests=None, selector=None, **group):
    spec = {
        "containers": [{"resources": {"limits": limits, "requests": requests}}],
        "nodeSelector": selector,
    }
    return group_resources(read({"template": {"spec": spec}, **group}, GroupSpec, "g"), "g")


@pytest.mark.parametrize(
    ("text", "value"),
    [("500m", 0.5), ("1e3", 1000), ("1E", 10**18), ("1.5Gi", 1.5 * 2**30), ("2G", 2e9), (2, 2)],
)
def test_quantities(text, value):
    assert quantity(text, "q") == value


@pytest.mark.parametrize("text", ["", "2 GB", "-1", "1e999999"])
def test_what_is_no_quantity_is_named(text):
    with pytest.raises(BadInput, match=r"cpu: .* is not a quantity"):
        quantity(text, "cpu")


def test_limits_come_before_requests_and_are_rounded_up():
    assert derived({"cpu": "1500m"}, {"cpu": 1, "memory": "1Ki"}) == {"CPU": 2, "memory": 1024}


def test_start_parameters_come_before_the_container_and_the_groups_resources_before_those():
    parameters = {"num-cpus": "0", "num-gpus": "2", "resources": '"{\\"licence\\": 3}"'}
    limits = {"cpu": 8, "nvidia.com/gpu": 1}

    assert derived(limits, rayStartParams=parameters) == {"CPU": 0, "GPU": 2, "licence": 3}
    own = derived(limits, rayStartParams=parameters, resources={"CPU": "4", "disk": "1"})
    assert own == {"CPU": 4, "GPU": 2, "disk": 1}


@pytest.mark.parametrize("key", ["amd.com/gpu", "nvidia.com/mig-2g.10gb"])
def test_any_makers_gpu_or_a_slice_of_one_is_a_gpu(key):
    assert derived({key: 2}) == {"GPU": 2}


@pytest.mark.parametrize(
    ("accelerator", "kind", "head"),
    [("tpu-v4-podslice", "TPU-V4", "v4-16"), ("tpu7x", "TPU-V7X", "v7x-16")],
)
def test_a_tpu_slice_has_its_head_resource(accelerator, kind, head):
    selector = SLICE | {"cloud.google.com/gke-tpu-accelerator": accelerator}

    assert derived({"google.com/tpu": 4}, selector=selector) == {
        "TPU": 4,
        f"TPU-{head}-head": 1,
        f"accelerator_type:{kind}": 1,
    }


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"resources": {"Cpu": "1500m", "MEMORY": "1Ki"}}, {"CPU": 2, "memory": 1024}),
        ({"resources": {"nvidia.com/gpu": "2", "licence": "0.5"}}, {"GPU": 2, "licence": 0.5}),
        ({"limits": {"aws.amazon.com/neuroncore": 2}}, {"neuron_cores": 2}),
    ],
)
def test_keys_are_read_as_the_operator_reads_them(given, found):
    assert derived(**given) == found
