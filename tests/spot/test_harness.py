import pytest

from tests.spot.harness import Run
from tests.spot.traces import Trace

# Both zones go at once, and the second comes back half an hour later.
TRACE = Trace(600, [[8, 8, 0, 0, 0, 0, 0, 0], [8, 8, 0, 0, 0, 8, 8, 8]])


@pytest.mark.parametrize("spare", [0, 1])
def test_one_loss_costs_one_start_and_the_report_agrees(spare):
    run = Run(TRACE, spare)
    result = run.result()
    least = (5 * (3 + spare) + 3 * 9) / 8 / 9

    assert 125 <= run.down <= 128 and result["moves"] == 3
    assert least < result["cost"] < least + 0.05
    for ours, told in run.beside_the_report().values():
        assert told == pytest.approx(ours, rel=0.01)
