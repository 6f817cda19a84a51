"""Each of the sandbox's servers gets a port of its own."""

from rayflex.sandbox.processes import free_port


def test_ports_that_nobody_listens_on_yet_are_not_given_twice():
    """Linux draws from about 7,000, so 500 of its own choices all but surely repeat one."""
    assert len({free_port() for _ in range(500)}) == 500
