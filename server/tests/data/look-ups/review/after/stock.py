"""Looks up and reserves stock."""

STOCK = {"tea": 4, "cup": 0}


def available(item: str) -> int:
    """Returns how many of the item can be sold."""
    return STOCK.get(item, 0)


def reserve(item: str, count: int) -> bool:
    """Reserves the items, and returns whether there were enough."""
    if available(item) < count:
        return False
    STOCK[item] -= count
    return True
