"""Python's values as the JSON of a request."""

import datetime
import decimal
import json
from collections.abc import Mapping
from typing import Any


def _plain(value: Any) -> object:
    if isinstance(value, datetime.date):
        # pandas has no type for a day, so midnight means the bare date, as it does in a table.
        text = value.isoformat()
        return text[:10] if text[10:19] == "T00:00:00" and text[19:20] != "." else text
    if isinstance(value, datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "to_list"):
        return value.to_list()
    if hasattr(value, "tolist"):
        # NumPy gives dates in nanoseconds as integers.
        return (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
    raise TypeError(f"a request cannot hold a value of type {type(value).__name__}")


encode = json.JSONEncoder(default=_plain, ensure_ascii=False, separators=(",", ":")).encode


def decode(reply: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(reply.decode())
    return fields
