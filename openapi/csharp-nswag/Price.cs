// Prices a batch through the client that NSwag generates.

using System.Diagnostics;
using Snell;

static Item Put(string id, double strike) => new()
{
    Id = id,
    Contract = new() { Right = Right.Put, Strike = strike, Maturity = 3, Exercise = ExerciseStyle.American },
};

using var http = new HttpClient();
http.DefaultRequestHeaders.Authorization = new("Bearer", Environment.GetEnvironmentVariable("SNELL_API_KEY") ?? "none");
var client = new Client(Environment.GetEnvironmentVariable("SNELL_URL") ?? "http://127.0.0.1:8080", http);

var market = new Market { Rate = 0.08, Assets = [new() { Spot = 100, Volatility = 0.2 }] };
var reply = await client.BatchAsync(new() { Market = market, Items = [Put("007", 100), Put("7", -1)] });

var (good, bad) = (reply.Results.First(), reply.Results.Last());
Console.WriteLine($"{good.Id}: {good.Result.Price:F3}; {bad.Id}: {bad.Error.Detail}");
Trace.Assert(good.Id == "007" && Math.Abs(good.Result.Price - 6.932) < 0.01, "this put is worth 6.932");
Trace.Assert(bad.Id == "7" && bad.Error.Code == ErrorCode.Invalid_request);
