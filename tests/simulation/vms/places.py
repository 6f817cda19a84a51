"""The zones and markets of a history's pools."""

HOME, OTHER = "us-central1-a", "us-central1-b"
FLEX, MINE = "flex-start", "reservation/mine"


def place_of(pool):
    zone, market = pool.split(":")
    return f"us-central1-{zone}", {"spot": True, "on-demand": False}.get(market, market)
