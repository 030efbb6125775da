"""Turns a basket into a paid order."""

from collections.abc import Callable

from stock import reserve


def place_order(item: str, count: int, charge: Callable[[str, int], None]) -> str:
    try:
        reserve(item, count)
    except ValueError:
        return "Sold out"
    charge(item, count)
    return "Thank you"
