// Times the TypeScript reader, once it is compiled, for the suite `lookups`: node lookups.mjs PACK

import { readFileSync } from "node:fs";

import { Tables } from "./tables.js";

const KEYS = 20_000;

// Each is compiled anew for each table, so that the engine optimises it alone, as it does a game's code.
function loop(expression) {
  const source = `let total = 0; for (let at = 0; at < keys.length; at++) total += ${expression}; return total;`;
  return new Function("rows", "keys", "names", source);
}

function nanoseconds(expression, total, ...inputs) {
  const run = loop(expression);
  let least = Infinity;
  for (let pass = 0; pass < 100; pass++) {
    const start = performance.now();
    const found = run(...inputs);
    least = Math.min(least, performance.now() - start);
    if (found !== total) throw new Error(`${expression} gave other numbers`);
  }
  return (1e6 * least) / KEYS;
}

let seed = 1;
const below = (limit) => (seed = (seed * 48271) % (2 ** 31 - 1)) % limit;
const choices = (every) => Array.from({ length: KEYS }, () => every[below(every.length)]);

const tables = Tables.fromBytes(readFileSync(process.argv[2]));
for (const rows of [tables.byId, tables.byText]) {
  const plain = new Map(Array.from(rows.entries(), ([key, row]) => [key, row.power]));
  const keys = choices([...plain.keys()]);
  const total = loop("rows.get(keys[at])")(plain, keys);
  console.log(nanoseconds("rows.get(keys[at]).power", total, rows, keys));
  console.log(nanoseconds("rows.get(keys[at])", total, plain, keys));
}

const keys = choices([...tables.heroes.keys()]);
const stats = choices(Array.from({ length: 100 }, (_, number) => ({ name: `stat_${number}`, number })));
const total = keys.reduce((sum, key, at) => sum + key + stats[at].number, 0);
const names = stats.map(({ name }) => name);
console.log(nanoseconds("rows.get(keys[at]).stats.get(names[at])", total, tables.heroes, keys, names));
