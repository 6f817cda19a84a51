from tests.support.files import DATA
from tests.support.surface import surface


def test_the_public_and_stored_names_are_those_on_record():
    """Add a new name to the file on purpose. Never take one out: users rest on it."""
    lines = (line.partition(":") for line in (DATA / "surface.txt").read_text().splitlines())

    assert {owner: set(names.split()) for owner, _, names in lines} == surface()
