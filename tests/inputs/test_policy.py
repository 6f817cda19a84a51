import pytest

from rayflex.inputs.policy import read_policy
from rayflex.model.errors import BadInput


@pytest.mark.parametrize("value", ["10m", "600s", "1.5 h"])
def test_a_time_with_a_unit_is_told_how_to_be_written(value):
    with pytest.raises(BadInput, match="idle_timeout: write a plain number"):
        read_policy({"idle_timeout": value}, "--set")
