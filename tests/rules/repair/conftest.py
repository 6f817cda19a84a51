import pytest


@pytest.fixture
def busy(world):
    """Two workers, each with an actor."""
    world.up()
    world.ray.want(2)
    world.run(60)
    assert world.ray.running == 2
    world.writes.clear()
    return world
