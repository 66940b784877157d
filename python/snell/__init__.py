"""Prices American and Bermudan options with an interval that holds the price.

>>> import snell
>>> put = {"right": "put", "strike": 40, "maturity": 1, "exercise": "american"}
>>> market = {"rate": 0.06, "assets": [{"spot": 36, "volatility": 0.2}]}
>>> round(snell.price({"contract": put, "market": market})["price"], 3)
4.487

`price`, `batch`, `estimate`, `exercise` and `implied_volatility` take and return the JSON of the service's
routes as dicts. `book`, `value_at_risk`, `chain` and `fit` take pandas or polars DataFrames. All of them work
in this process, let other threads run meanwhile, and stop at Ctrl-C.
"""

from ._errors import Error, TableWarning
from ._routes import batch, estimate, exercise, implied_volatility, price
from ._snell import VERSION
from ._tables import Tail, book, chain, fit, value_at_risk

__version__ = VERSION
__all__ = [
    "Error",
    "TableWarning",
    "Tail",
    "batch",
    "book",
    "chain",
    "estimate",
    "exercise",
    "fit",
    "implied_volatility",
    "price",
    "value_at_risk",
]
