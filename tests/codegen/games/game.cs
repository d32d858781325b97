// Uses the reader as a game would. test_csharp.py has what it must print.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using My.Runtime;

var tables = Tables.FromBytes(File.ReadAllBytes(args[0]), File.ReadAllBytes(args[1]));
var bow = tables.Items[7];
Show(tables.PackId);
Show(bow.Id, bow.Rarity, bow.Rarity.NameInPack(), bow.Elements.HasFlag(Element.Fire), bow.Icon, bow.Blob.Length);
Show(tables.Prices["ash", 7], tables.Prices.TryGet("ash", 9, out _), tables.Prices.ContainsKey("\ud83d", 7));
Show(tables.Items.Count, string.Concat(tables.Items.Select(item => item.Id)), tables.Items.Keys.First());
Show(tables.Rules.Amount, bow.Price, bow.PriceRef, bow.Parts[8], tables.Links[1].OneRef == tables.Items[8], bow.Grid?[0][0]);
Show(bow.Effect is Effect.Chain { First: Effect.Chain { Note: "inner" } }, (tables.Items[8].Effect as Effect.Heal)?.Amount);
Show(bow.Extra["a"][1].AsDouble, bow.Extra["a"].Count, bow.Extra.TryGet("b", out _), tables.Loose["7", 1].AsString);
Show(new HashSet<Item> { bow, tables.Items[7], tables.Items[8] }.Count, tables.ByRarity.ContainsKey(Rarity.Unrecognized));
Show(tables.Rules, tables.Items[8].Effect, bow.Parts, bow.Grid);
Show(bow.Extra);
Show(string.Join("\n", bow.ToString().Split(", ").Take(7)));
Show(bow.Name, bow.NameText);
tables.Language = "de";
Show(bow.NameText.Length, string.Concat(tables.AvailableLanguages));
var (held, price) = (new ItemsId(8), new PricesId("ash", 7));
Show(
    tables.Items[held].Id, tables.Prices[price], tables.Prices.ContainsKey(new PricesId()), held == new ItemsId { Key = 8 },
    price, typeof(PricesId).IsSerializable, default(My.Runtime.Runtime.MapView<int, int>).Count, default(Item));
Fails(() => tables.Items.TryGet(new ItemsId(1), out var none) ? 0 : none.Id);
Fails(() => tables.Prices["oak", 1]);
Fails(() => tables.Items[1]);
Fails(() => bow.Extra.AsInt64);
Fails(() => Tables.FromBytes(new byte[0]));

var modded = Tables.Open(args[0], args[1], args[2], args[3]);
var (items, strings) = (modded.Items, modded.Strings);
modded.Language = "pl";
Show(
    modded.PackId == tables.PackId, string.Join(" ", items.ByRarity(Rarity.Rare).Select(item => item.Id)), items[ItemsKey.ABC].Id,
    items.Between(8, 20).Count, items.Floor(99).Id, modded.ByRarity.TryFloor(Rarity.Unrecognized, out _),
    items.ByRarity(Rarity.Unrecognized).Count);
Show(
    strings.Translate("coins", 1), strings.Translate("coins", -22), strings.Translate("coins", 5.0),
    strings.Translate("coins", 1.5), strings.Translate(StringsKey.Axe));
Fails(() => items.Floor(-5));
Fails(() => strings.Translate("quit"));

double cold = Read();
long before = GC.GetAllocatedBytesForCurrentThread();
double warm = Read();
long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
Show(warm == cold, garbage);

double Read()
{
    double sum = items.ByLook("chain", "icons/bow.png", Rarity.Rare)[0].Id + items.Floor(99).Id;
    sum += modded.Prices.WithPrefix("ash").Count + modded.Prices.Between(("a", 0), ("b", 0)).Count;
    sum += strings.Translate("coins", 22).Length + strings.Translate(StringsKey.Axe, 2).Length;
    foreach (var item in items.ByRarity(ByRarityKey.Best)) sum += items[new ItemsId(item.Id)].Id;
    foreach (var item in items)
    {
        sum += item.NameText.Length + items[item.Id].Added.Length + (modded.Prices["ash", 7] + item.PriceRef ?? 0);
        foreach (var (part, _) in item.Parts)
            sum += item.Parts[part] * (modded.ByRarity.ContainsKey(items[part].Rarity) ? part : 1);
    }
    return sum;
}

static void Show(params object?[] values) =>
    Console.WriteLine(string.Join(" ", values.Select(value => FormattableString.Invariant($"{value}"))));

static void Fails(Func<object?> read)
{
    try { read(); }
    catch (Exception error) { Show(error.GetType().Name + ":", error.Message); }
}
