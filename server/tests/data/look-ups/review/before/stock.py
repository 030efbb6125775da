"""Looks up and reserves stock."""

STOCK = {"tea": 4, "cup": 0}


def available(item: str) -> int:
    """Returns how many of the item can be sold."""
    return STOCK.get(item, 0)


def reserve(item: str, count: int) -> None:
    if available(item) < count:
        raise ValueError(f"not enough {item}")
    STOCK[item] -= count
