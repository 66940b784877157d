"""An issuer-callable worst-of note by ORE's scripted trade, and by Snell at the same error.

Snell is asked for a width of 2 × 1.96 × the deviation of ORE's price over seeds. That leaves out the bias of
ORE's regression, which has no bound. Times are median CPU seconds on one thread, with Snell's start-up and
without ORE's import.
"""

import resource
import time
from collections.abc import Iterator
from datetime import date, timedelta
from statistics import mean, median, stdev
from typing import Any

import ORE as ore
from contracts import in_market, worst_of
from product import Run, price, table

# "Callable note, 2" of coverage.py, whose value is by a tensor grid.
RATE, CORRELATION, VALUE = 0.036, 0.12, 102.024951
ASSETS, FIXINGS = [(97.7, 0.17, 0.013), (96, 0.21, 0.008)], [90.4, 108.9]
NOTE = {"payment_count": 8, "callable_from": 0.5, "coupon": 0.03, "coupon_trigger": 0.7, "issuer_call": True}
REQUEST = in_market(worst_of(FIXINGS, 2, NOTE, 0.6, 1), RATE, ASSETS, CORRELATION)

# On Actual/360, 90 days are exactly a quarter.
TODAY = date(2027, 1, 4)
DATES = [TODAY + timedelta(90 * quarter) for quarter in range(1, 9)]

# ORE's sequence, paths and polynomial order. Scrambled Sobol points are its best; below order 3, its bias is
# well above its error.
SOBOL, PSEUDO_RANDOM = "Burley2020SobolBrownianBridge", "MersenneTwisterAntithetic"
SETTINGS = [(SOBOL, 2**14, 3), (SOBOL, 2**14, 4), (SOBOL, 2**16, 4), (PSEUDO_RANDOM, 2**14, 4)]

# Longstaff-Schwartz: `NPV` regresses on the spots, over the paths that earn the coupon.
SCRIPT = f"""
NUMBER k, worst, par;
FOR k IN (8, 1, -1) DO
  worst = min(Shares[1](Dates[k]) / {FIXINGS[0]}, Shares[2](Dates[k]) / {FIXINGS[1]});
  par = PAY(100, Dates[k], Dates[k], Ccy);
  IF k == 8 THEN
    IF worst > 0.6 THEN Note = par; ELSE Note = par * worst; END;
  ELSE
    IF k >= 2 THEN IF NPV(Note, Dates[k], worst > 0.7) > par AND worst > 0.7 THEN Note = par; END; END;
  END;
  IF worst >= 0.7 THEN Note = Note + 0.03 * par; END;
END;
"""


def tags(**children: object) -> str:
    return "".join(f"<{name}>{text}</{name}>" for name, text in children.items())


def set_market(inputs: Any) -> list[str]:
    """Configures flat curves and volatilities, and returns their quotes."""
    zero = tags(Id="ZERO", TenorBased="false", DayCounter="A360", Compounding="Continuous")
    inputs.setConventions(tags(Conventions=tags(Zero=zero)))
    lines, end = [], DATES[-1]

    def quote(name: str, value: float) -> str:
        lines.append(f"{TODAY} {name} {value}")
        return name

    def curve(name: str, **fields: object) -> str:
        return tags(CurveId=name, CurveDescription="", Currency="USD", DayCounter="A360", **fields)

    rate = tags(Quote=quote(f"ZERO/RATE/USD/R/A360/{end}", RATE))
    segment = tags(Direct=tags(Type="Zero", Quotes=rate, Conventions="ZERO"))
    rates = curve("R", DiscountCurve="R", Segments=segment, YieldCurveDayCounter="A360")
    shares = volatilities = ""
    for name, (spot, volatility, dividend_yield) in zip("AB", ASSETS, strict=True):
        spot_quote = quote(f"EQUITY/PRICE/{name}/USD", spot)
        quotes = tags(Quote=quote(f"EQUITY_DIVIDEND/RATE/{name}/USD/{end}", dividend_yield))
        share = curve(name, ForecastingCurve="R", Type="DividendYield", SpotQuote=spot_quote, Quotes=quotes)
        shares += tags(EquityCurve=share)
        flat = tags(Quote=quote(f"EQUITY_OPTION/RATE_LNVOL/{name}/USD/{end}/ATMF", volatility))
        volatilities += tags(EquityVolatility=curve(name, VolatilityConfig=tags(Constant=flat)))
    quote("CORRELATION/RATE/EQ-A/EQ-B/2Y/ATM", CORRELATION)
    pair = tags(CorrelationType="Generic", Index1="EQ-A", Index2="EQ-B", QuoteType="RATE")
    pair += curve("AB", Dimension="Constant", OptionTenors="2Y", Calendar="NullCalendar")
    pair += tags(BusinessDayConvention="Unadjusted", Extrapolation="true")
    curves = tags(
        YieldCurves=tags(YieldCurve=rates),
        EquityCurves=shares,
        EquityVolatilities=volatilities,
        Correlations=tags(Correlation=pair),
    )
    uses = """<TodaysMarket><Configuration id="default"/>
      <DiscountingCurves id="default">
        <DiscountingCurve currency="USD">Yield/USD/R</DiscountingCurve></DiscountingCurves>
      <EquityCurves id="default">
        <EquityCurve name="A">Equity/USD/A</EquityCurve>
        <EquityCurve name="B">Equity/USD/B</EquityCurve></EquityCurves>
      <EquityVolatilities id="default">
        <EquityVolatility name="A">EquityVolatility/USD/A</EquityVolatility>
        <EquityVolatility name="B">EquityVolatility/USD/B</EquityVolatility></EquityVolatilities>
      <Correlations id="default"><Correlation name="EQ-A:EQ-B">Correlation/AB</Correlation></Correlations>
    </TodaysMarket>"""
    inputs.setCurveConfigs(tags(CurveConfiguration=curves))
    inputs.setTodaysMarketParams(uses)
    return lines


def scripted(**settings: object) -> tuple[float, float]:
    """ORE's price, and the CPU seconds of its run."""

    def parameters(**values: object) -> str:
        return "".join(f'<Parameter name="{name}">{value}</Parameter>' for name, value in values.items())

    fixed = dict.fromkeys(["EnforceBaseCcy", "FullDynamicFx", "FullDynamicIr"], "false")
    engine = tags(
        Model="Generic",
        ModelParameters=parameters(Model="BlackScholes", BaseCcy="USD", GridCoarsening="", **fixed),
        Engine="Generic",
        EngineParameters=parameters(Engine="MC", TimeStepsPerYear=0, Interactive="false", **settings),
    )
    engines = tags(PricingEngines=f'<Product type="ScriptedTrade">{engine}</Product>')
    dates = tags(Dates=tags(Dates="".join(tags(Date=day) for day in DATES)))
    data = tags(
        Event=tags(Name="Dates", ScheduleData=dates),
        Index=tags(Name="Shares", Values=tags(Value="EQ-A") + tags(Value="EQ-B")),
        Currency=tags(Name="Ccy", Value="USD"),
    )
    terms = tags(Script=tags(Code=f"<![CDATA[{SCRIPT}]]>", NPV="Note"), Data=data)
    trade = tags(TradeType="ScriptedTrade", Envelope="", ScriptedTradeData=terms)
    inputs = ore.InputParameters()
    inputs.setAsOfDate(str(TODAY))
    inputs.setBaseCurrency("USD")
    inputs.setEntireMarket(True)
    inputs.setAllFixings(True)
    inputs.setBuildFailedTrades(False)
    quotes = set_market(inputs)
    inputs.setPricingEngine(engines)
    inputs.setPortfolio(tags(Portfolio=f'<Trade id="note">{trade}</Trade>'))
    inputs.insertAnalytic("NPV")
    app = ore.OREApp(inputs)
    started = time.process_time()
    app.run(ore.StrVector(quotes), ore.StrVector())
    seconds = time.process_time() - started
    if errors := app.getErrors():
        raise RuntimeError(errors)
    report = app.getReport("npv")
    column = [report.header(i) for i in range(report.columns())].index("NPV")
    return report.dataAsReal(column)[0], seconds


def snell(width: float, seed: int) -> tuple[Run, float]:
    """Snell's run, and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = price(REQUEST, accuracy={"width": width}, seed=seed)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return run, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def rows() -> Iterator[list[object]]:
    for sequence, paths, order in SETTINGS:
        settings = {"SequenceType": sequence, "Samples": paths, "RegressionOrder": order}
        values, times = zip(*(scripted(Seed=seed, **settings) for seed in range(1, 17)), strict=True)
        value, margin, theirs = mean(values), 1.96 * stdev(values), median(times)
        run, ours = sorted((snell(2 * margin, seed) for seed in range(5)), key=lambda timed: timed[1])[2]
        agree = run.reply["interval"]["low"] - margin <= value <= run.reply["interval"]["high"] + margin
        yield [
            f"{'Sobol' if sequence == SOBOL else 'pseudo-random'}, {paths:,}, {order}",
            f"{value:.3f} ± {margin:.3f}",
            f"{theirs:.2f}",
            run.interval(),
            f"{ours:.3f}",
            f"{theirs / ours:.1f}",
            "yes" if agree else "no",
        ]


print(f"The note is worth {VALUE:.3f}.")
table(["Sequence, paths, order", "ORE", "s", "Snell", "s", "Ratio", "Agree"], rows())
