// Prices a batch through the client that openapi-generator generates.

using System.Diagnostics;
using Org.OpenAPITools.Api;
using Org.OpenAPITools.Client;
using Org.OpenAPITools.Extensions;
using Org.OpenAPITools.Model;

static Item Put(string id, double strike) =>
    new(new Contract(strike, right: Right.Put, exercise: ExerciseStyle.American, maturity: 3), id);

var services = new ServiceCollection().AddLogging();
var address = new Uri(Environment.GetEnvironmentVariable("SNELL_URL") ?? "http://127.0.0.1:8080");
services.AddApi(api => api
    .AddTokens(new BearerToken(Environment.GetEnvironmentVariable("SNELL_API_KEY") ?? "none"))
    .AddApiHttpClients((HttpClient http) => http.BaseAddress = address));
var pricing = services.BuildServiceProvider().GetRequiredService<IPricingApi>();

var market = new Market([new Asset(spot: 100, volatility: 0.2)], rate: 0.08);
var reply = await pricing.BatchAsync(new BatchRequest([Put("007", 100), Put("7", -1)], market));

var results = reply.Ok()?.Results ?? throw new Exception(reply.RawContent);
var (good, bad) = (results[0], results[1]);
Console.WriteLine($"{good.Id}: {good.Result!.Price:F3}; {bad.Id}: {bad.Error!.Detail}");
Trace.Assert(good.Id == "007" && Math.Abs(good.Result.Price - 6.932) < 0.01, "this put is worth 6.932");
Trace.Assert(bad.Id == "7" && bad.Error.Code == ErrorCode.InvalidRequest);
