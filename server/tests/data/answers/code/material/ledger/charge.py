import uuid

from .split import split_bill


def charge_all(gateway, bill_id: str, total: float, payers: dict[str, int]) -> None:
    shares = split_bill(total, list(payers.values()))
    for payer, cents in zip(payers, shares):
        for _ in range(3):
            try:
                gateway.charge(payer, cents, idempotency_key=str(uuid.uuid4()))
                break
            except TimeoutError:
                continue
