"""Prices an American put, alone and in a batch, through the client that openapi-python-client generates."""

import os

from snell_client import AuthenticatedClient
from snell_client.api.pricing import batch, price
from snell_client.models import (
    Asset,
    BatchReply,
    BatchRequest,
    Contract,
    ExerciseStyle,
    Item,
    Market,
    PriceReply,
    PriceRequest,
    Right,
)

client = AuthenticatedClient(
    base_url=os.environ.get("SNELL_URL", "http://127.0.0.1:8080"),
    token=os.environ.get("SNELL_API_KEY", "none"),
)
request = PriceRequest(
    contract=Contract(right=Right.PUT, strike=100, maturity=3, exercise=ExerciseStyle.AMERICAN),
    market=Market(rate=0.08, assets=[Asset(spot=100, volatility=0.2)]),
)

reply = price.sync(client=client, body=request)
if not isinstance(reply, PriceReply):
    raise SystemExit(f"no price: {reply}")
print(f"{reply.price:.3f} in [{reply.interval.low:.3f}, {reply.interval.high:.3f}]")
assert abs(reply.price - 6.932) < 0.1, "this put is worth 6.932"

items = [Item(id=name, contract=request.contract) for name in ("007", "7")]
priced = batch.sync(client=client, body=BatchRequest(market=request.market, items=items))
assert isinstance(priced, BatchReply) and [item.id for item in priced.results] == ["007", "7"]
assert all(
    isinstance(item.result, PriceReply) and item.result.price == reply.price for item in priced.results
)
