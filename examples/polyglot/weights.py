"""The Python function: it reads weights as people type them."""

import re
from decimal import Decimal

import pyarrow as pa

import dalang_worker

GRAMS = {"g": Decimal(1), "kg": Decimal(1000), "lb": Decimal("453.59237")}
WEIGHED = "zone VARCHAR, grams BIGINT"


def grams_of(weight: str) -> int:
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?) ?(g|kg|lb)", weight.lower())
    if not match:
        raise ValueError(f"{weight!r} is not a weight")
    return round(Decimal(match[1].replace(",", ".")) * GRAMS[match[2]])


@dalang_worker.function(schema=WEIGHED)
def weigh(parcels: pa.RecordBatch) -> dict[str, object]:
    return {"zone": parcels["zone"], "grams": [grams_of(weight) for weight in parcels["weight"].to_pylist()]}
