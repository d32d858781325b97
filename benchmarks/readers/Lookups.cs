// Times the C# reader for the suite `lookups`: PROGRAM PACK
using System;
using System.Diagnostics;
using System.Linq;

var tables = GameData.Tables.Open(args[0]);
var random = new Random(1);
var plainIds = tables.ById.Entries.ToDictionary(each => each.Key, each => each.Value.Power);
var plainTexts = tables.ByText.Entries.ToDictionary(each => each.Key, each => each.Value.Power);
int[] ids = Choices(plainIds.Keys.ToArray()), heroes = Choices(tables.Heroes.Keys.ToArray());
int[] stats = Choices(Enumerable.Range(0, 100).ToArray());
// Copies, as a game's own keys are: a string is compared with itself at no cost.
string[] texts = Choices(plainTexts.Keys.Select(key => new string(key.AsSpan())).ToArray());
string[] names = stats.Select(stat => string.Intern($"stat_{stat}")).ToArray();

long ofIds = ids.Sum(key => (long)plainIds[key]), ofTexts = texts.Sum(key => (long)plainTexts[key]);
var loops = new (long Total, Func<long> Run)[]
{
    (ofIds, () => { long total = 0; foreach (int key in ids) total += tables.ById[key].Power; return total; }),
    (ofIds, () => { long total = 0; foreach (int key in ids) total += plainIds[key]; return total; }),
    (ofTexts, () => { long total = 0; foreach (string key in texts) total += tables.ByText[key].Power; return total; }),
    (ofTexts, () => { long total = 0; foreach (string key in texts) total += plainTexts[key]; return total; }),
    (heroes.Sum(key => (long)key) + stats.Sum(), () =>
    {
        long total = 0;
        for (int at = 0; at < heroes.Length; at++) total += tables.Heroes[heroes[at]].Stats[names[at]];
        return total;
    }),
};

// They take turns for a while, as the JIT is slow to reach its last tier.
double[] least = loops.Select(_ => double.MaxValue).ToArray();
for (var all = Stopwatch.StartNew(); all.Elapsed.TotalSeconds < 3;)
{
    for (int pass = 0; pass < 3 * loops.Length; pass++)
    {
        var clock = Stopwatch.StartNew();
        long total = loops[pass / 3].Run();
        least[pass / 3] = Math.Min(least[pass / 3], clock.Elapsed.TotalSeconds);
        if (total != loops[pass / 3].Total) throw new InvalidOperationException("a lookup gave another number");
    }
}
foreach (double seconds in least) Console.WriteLine(FormattableString.Invariant($"{1e9 * seconds / ids.Length}"));

T[] Choices<T>(T[] every) => Enumerable.Range(0, 20_000).Select(_ => every[random.Next(every.Length)]).ToArray();
