// Prices an American put, alone and in a batch, through openapi-fetch, with the types that openapi-typescript generates.

import assert from "node:assert";
import createClient from "openapi-fetch";
import type { paths } from "./generated/snell.js";

const client = createClient<paths>({
  baseUrl: process.env.SNELL_URL ?? "http://127.0.0.1:8080",
  headers: { Authorization: `Bearer ${process.env.SNELL_API_KEY ?? "none"}` },
});

const contract = { right: "put", strike: 100, maturity: 3, exercise: "american" } as const;
const market = { rate: 0.08, assets: [{ spot: 100, volatility: 0.2 }] };
const { data, error } = await client.POST("/v1/price", { body: { contract, market } });
if (error) throw new Error(`${error.code}: ${error.detail}`);

const { low, high } = data.interval;
console.log(`${data.price.toFixed(3)} in [${low.toFixed(3)}, ${high.toFixed(3)}]`);
assert(Math.abs(data.price - 6.932) < 0.1, "this put is worth 6.932");

const ids = ["007", "7"];
const batch = await client.POST("/v1/batch", { body: { market, items: ids.map((id) => ({ id, contract })) } });
assert.deepStrictEqual(
  batch.data?.results.map((item) => [item.id, item.result?.price]),
  ids.map((id) => [id, data.price]),
);
