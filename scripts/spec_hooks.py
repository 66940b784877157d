"""Makes the fields of schemathesis's valid requests agree, which no schema can express.

Without this nearly every request is refused, and the generated numbers never reach the pricing code.
"""

from typing import Any

import schemathesis

Json = dict[str, Any]

TIME_LIMIT_MS = 100
SETTINGS_OF_ANY_METHOD = ["training_paths", "test_paths", "upper_bound", "smoothness"]
SETTINGS_BY_METHOD = {
    "ls": ["degree", "basis"],
    "vf": ["degree", "basis"],
    "qtm": ["grid_size"],
    "wsm": ["mesh", "rule"],
}


def one_an_asset(numbers: list[float] | None, assets: int) -> list[float]:
    return ((numbers or [1.0]) * assets)[:assets]


def keep_count(terms: Json, schedule: str) -> None:
    terms |= {
        f"{schedule}_count": terms.get(f"{schedule}_count") or 4,
        f"{schedule}_times": None,
        f"{schedule}_dates": None,
    }


def reconcile_terms(contract: Json, assets: int) -> None:
    """Leaves a note or an option, with levels that are prices."""
    barrier, note = contract.get("barrier"), contract.get("note")
    contract["initial_fixings"], contract["strike"] = None, abs(contract["strike"])
    if barrier:
        keep_count(barrier, "observation")
        barrier["level"] = abs(barrier["level"]) + 50
    # Most generated contracts have every field, so that few options would be left.
    if note and assets % 2 == 0:
        keep_count(note, "payment")
        note |= {"callable_from": None, "callable_from_date": None, "missed_coupons": None, "memory": None}
        note |= {name: note[name] + 100 for name in ["coupon_trigger", "autocall_level"] if note.get(name)}
        contract |= {
            "right": None,
            "exercise": None,
            "barrier": barrier and barrier | {"kind": "down_and_in"},
        }
    else:
        contract |= {"note": None, "right": contract.get("right") or "put"}
        contract["exercise"] = contract.get("exercise") or "american"


def reconcile_contract(contract: Json, assets: int) -> None:
    reconcile_terms(contract, assets)
    weights, count = contract.pop("weights", None), contract.pop("exercise_count", None)
    start = contract.pop("exercise_from", None)
    for name in ["expiry", "exercise_from_date", "exercise_times", "exercise_dates"]:
        contract.pop(name, None)
    contract["maturity"] = contract.get("maturity") or 0.5
    if contract["exercise"] == "american" and start is not None:
        contract["exercise_from"] = min(start, contract["maturity"])
    contract["on"] = contract.get("on") or "max"
    if contract["on"] == "basket":
        contract["weights"] = one_an_asset(weights, assets)
    if contract["exercise"] == "bermudan":
        contract["exercise_count"] = count or 3


def in_years(points: list[Json] | None) -> list[Json]:
    """The points that have a time after now, in order and without their dates."""
    by_time = {point["time"]: point | {"date": None} for point in points or [] if point.get("time")}
    return [by_time[time] for time in sorted(by_time)]


def reconcile_asset(asset: Json, alone: bool, implied: bool) -> None:
    """Keeps the first model of the volatility that was generated."""
    models = {
        name: asset.pop(name, None) for name in ["heston", "local_volatility", "volatility_curve", "cev"]
    }
    volatility = asset.pop("volatility", None) or 0.0
    asset |= {"yield_curve": None, "volatility_surface": None, "future": None}
    asset["name"], asset["dividends"] = None, in_years(asset.get("dividends"))
    if implied:
        return
    if models["heston"] and alone:
        asset["heston"] = models["heston"]
    elif surface := models["local_volatility"]:
        times, spots = (sorted({abs(knot) for knot in surface[name]}) for name in ["times", "spots"])
        values = [[volatility / (1 + i) for i in range(len(spots))] for _ in times]
        asset["local_volatility"] = {"times": times, "spots": spots, "values": values}
    elif curve := in_years(models["volatility_curve"]):
        asset["volatility_curve"] = curve
    else:
        asset["volatility"], asset["cev"] = volatility, models["cev"]


def reconcile_market(market: Json, implied: bool) -> None:
    if implied:
        del market["assets"][1:]
    alone = len(market["assets"]) == 1
    for name in ["correlation_matrix", "valuation_date", "close"]:
        market.pop(name, None)
    market["correlation"] = None if alone else abs(market.get("correlation") or 0)
    curve = in_years(market.get("rate_curve"))
    points = [{"time": point["time"], "zero_rate": point.get("zero_rate") or 0.0} for point in curve]
    market["rate"], market["rate_curve"] = (None, points) if points else (market.get("rate") or 0.0, None)
    for asset in market["assets"]:
        reconcile_asset(asset, alone, implied)


def reconcile(request: Json, shared_market: Json | None = None) -> None:
    if request.get("market"):
        reconcile_market(request["market"], implied="price" in request or "quotes" in request)
    if "quotes" in request:
        return
    market = request.get("market") or shared_market or {"assets": [{}]}
    assets = len(market["assets"])
    reconcile_contract(request["contract"], assets)
    request.pop("assets", None)
    if "price" in request or "states" in request:
        request.pop("greeks", None)
        request.pop("risk", None)
    if "price" in request:
        request["contract"]["barrier"] = None

    names = SETTINGS_OF_ANY_METHOD + SETTINGS_BY_METHOD.get(request.get("method", ""), [])
    request["settings"] = {name: (request.get("settings") or {}).get(name) for name in names}
    request["accuracy"] = (request.get("accuracy") or {}) | {"time_limit_ms": TIME_LIMIT_MS}
    for state in request.get("states", []):
        state["spots"] = [abs(spot) for spot in one_an_asset(state["spots"], assets)]
        state["time"], state["date"] = min(state.get("time") or 0, request["contract"]["maturity"]), None
        state["touched"] = bool(state.get("touched")) if request["contract"].get("barrier") else None
        state["missed_coupons"] = None
        state["variance"] = (state.get("variance") or 0.04) if "heston" in market["assets"][0] else None


def reconcile_batch(batch: Json) -> None:
    if batch.get("market"):
        reconcile_market(batch["market"], implied=False)
    for item in batch["items"]:
        reconcile(item, batch.get("market"))


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: schemathesis.Case[Any], kwargs: Json) -> None:
    if isinstance(case.body, dict) and case.meta and case.meta.generation.mode.is_positive:
        (reconcile_batch if "items" in case.body else reconcile)(case.body)
    # The document knows only strings as ids. A number is taken too, and echoed as a number, on purpose.
    items = case.body.get("items") if isinstance(case.body, dict) else None
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and isinstance(item.get("id"), int):
            item["id"] = str(item["id"])
