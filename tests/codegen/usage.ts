// The TypeScript reader, as a program uses it. `check` throws at the first thing that is wrong.

import * as game from "./tables.js";

function same<T>(actual: T, expected: T): void {
  if (actual !== expected) throw new Error(`expected ${String(expected)}, and got ${String(actual)}`);
}

export function check(pack: Uint8Array, patch: ArrayBuffer, withBadIcon: Uint8Array): string {
  const tables = game.Tables.fromBytes(pack, patch);
  same(tables.rules.amount, 1);
  same(tables.items.size, 3);
  same(tables.prices.get("ash", 7), 30);
  same(tables.prices.get("ash", -4), null);
  same(tables.byRarity.get(game.Rarity.Rare)?.[0], 7);
  same(tables.numbers.get(2n ** 63n)?.wide, -1n);
  same(tables.loose.get("7", 1), "longer");
  same(tables.links.get(1)?.oneRef.id, 8);

  const ids = [];
  for (const item of tables.items) ids.push(item.id);
  same(ids.join(), "-4,7,8");

  for (const key of [1.5, NaN, Infinity, 2 ** 32 + 1]) {
    same(tables.links.has(key) || tables.items.has(key) || tables.loose.has(key), false);
  }
  same(tables.prices.get("\ud83d", 7), undefined);
  // @ts-expect-error: the key is a number
  same(tables.items.get("7"), undefined);
  // @ts-expect-error: the key has two parts
  same(tables.prices.get("ash"), undefined);

  const bow = tables.items.get(7)!;
  same(tables.prices.get(...bow.price!), bow.priceRef);
  same(bow.elements, game.Element.Fire | game.Element.Ice);
  same(bow.effect?.kind === "chain" && bow.effect.note, "outer");
  same(bow.grid, bow.grid);
  same(bow.nameText, "Bow");
  tables.language = "de";
  same(bow.nameText, "Bögen");
  bow.blob.fill(9);
  same(bow.blob.join(), "0,255");

  // Lookups.
  same(tables.items.get(game.ItemsKey.Class), undefined);
  same(tables.items.floor(7.5), bow);
  same(tables.items.between(-Infinity, 7.5).length, 2);
  same([tables.loose.floor(7.5), tables.loose.between([6.5], [Infinity]).length].join(), "1,2");
  same(tables.items.byLook("chain", undefined)[0], bow);
  let refusal = "";
  try {
    // @ts-expect-error: None is no value to search by
    tables.items.byLook("chain", null);
  } catch (error) {
    refusal = String(error);
  }
  same(refusal.includes("byLook does not search by null"), true);
  same(tables.prices.withPrefix("ash").join(), ",30");
  same(tables.strings.translate(game.StringsKey.Axe), "Axt");
  same(tables.counts.floor(game.CountsKey.Low), undefined);
  // @ts-expect-error: the index is of an enum
  same(tables.items.byRarity("rare").length, 0);

  // What the game does to one result changes no other.
  const name = new Uint8Array(0);
  tables.blobs.get(name, -(2n ** 63n))!.fill(0);
  same(tables.blobs.get(name, -(2n ** 63n))!.join(), "108,111,119");
  same(Object.isFrozen(bow.grid), true);

  // An enum is all that `enum` would make of it.
  const rare: game.Rarity.Rare = game.Rarity.Rare;
  const elements: game.Element = game.Element.Fire | game.Element.Ice;
  same([game.Rarity[rare], game.Rarity["Epic"], elements].join(), "Rare,9,5");
  // @ts-expect-error: the key is of another enum, though its number is that of `Common`
  same(tables.byRarity.has(game.Element.Fire), true);

  const row = tables.language_.get("2024-01-31", game.Error_.Unknown)!;
  same([row.class, row.constructor_, row._2d].join(), "0,4,9");
  same(row.wide! & game.Wide.Top, 2n ** 63n);

  // Only what is used is decoded.
  const spoiled = game.Tables.fromBytes(withBadIcon).items.get(7)!;
  same(spoiled.name, "bow");
  try {
    return `no error for ${spoiled.icon}`;
  } catch (error) {
    same(error instanceof game.PackError && error.message.includes("damaged"), true);
  }
  return tables.packId;
}
