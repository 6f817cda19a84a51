"""A world whose workers cost 1 an hour on spot, and 3 on demand."""

from rayflex.model.cluster import Mode

ZONE = "us-central1-a"
POOLS = [f"cpu={ZONE}:spot@1", f"cpu={ZONE}:on-demand@3"]


def enroll(world, worker=None, mode=Mode.MANAGE, **keys):
    world.enroll(worker, mode=mode, choices={"pools": POOLS}, **keys)
    world.run(2)


def up(world, worker=None, *, adopt=0, **keys):
    world.up(worker, adopt=adopt, enroll=False)
    enroll(world, worker, **keys)
