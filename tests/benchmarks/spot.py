"""The spot policy on a generated trace, beside the same pools in a fixed order."""

from tests.spot import traces
from tests.spot.harness import Run

HOURS = 48


def run():
    trace, missed = traces.generated(seed=0, hours=HOURS), []
    runs = {
        "pools in order": Run(trace, policy={}),
        "spot": Run(trace),
        "spot, one spare": Run(trace, 1),
    }
    results = {name: each.result() for name, each in runs.items()}
    for name, found in results.items():
        print(
            f"{name:16} {found['availability']:.2%} at {found['cost']:.3f}, {found['moves']} moves"
        )
        if any(
            abs(told / ours - 1) > 0.01 for ours, told in runs[name].beside_the_report().values()
        ):
            missed.append(f"spot: the report disagrees with the count, for {name}")
    is_dearer = results["spot"]["cost"] >= results["pools in order"]["cost"]
    return missed + ["spot: it costs no less than pools in order"] * is_dearer
