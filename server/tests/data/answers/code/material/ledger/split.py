def split_bill(total: float, weights: list[int]) -> list[int]:
    """Returns each person's share in cents."""
    cents = int(total * 100)
    return [round(cents * weight / sum(weights)) for weight in weights]
