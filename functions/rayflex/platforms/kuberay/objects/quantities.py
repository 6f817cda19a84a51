"""Kubernetes quantities, such as 500m, 2Gi and 1e3."""

import re
from decimal import Decimal

from rayflex.model.errors import BadInput

QUANTITY = re.compile(r"\+?((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)([numk]|[KMGTPE]i|[MGTPE])?")
DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


def quantity(value: object, where: str) -> Decimal:
    if not (parts := QUANTITY.fullmatch(str(value).strip())):
        raise BadInput(f"{where}: {value!r} is not a quantity. Write one such as 500m or 2Gi.")
    number, suffix = Decimal(parts[1]), parts[2] or ""
    if suffix.endswith("i"):
        return number * Decimal(1024) ** ("KMGTPE".index(suffix[0]) + 1)
    return number.scaleb(DECIMAL[suffix])
