using System;
using System.Diagnostics;
using System.IO;

/// <summary>
/// Measures a reader: PROGRAM DATA KEYS. fsmr's and a peer's are each compiled with this file, and with a class
/// <c>Reader</c> whose constructor opens DATA and whose <c>long Number(long key)</c> looks up one number of one row.
/// </summary>
internal static class Measure
{
    private static void Main(string[] arguments)
    {
        long[] keys = Array.ConvertAll(File.ReadAllLines(arguments[1]), long.Parse);
        long before = GC.GetTotalMemory(true);
        // Through a delegate, so that compiling the reader and loading its library are timed too.
        Func<string, long, object> open = FirstRow;
        var clock = Stopwatch.StartNew();
        object reader = open(arguments[0], keys[0]);
        double opening = clock.Elapsed.TotalSeconds;
        long heap = GC.GetTotalMemory(true) - before;

        // The best pass, as the JIT takes a while to reach its last tier.
        double best = double.MaxValue;
        long sum = 0;
        for (var all = Stopwatch.StartNew(); all.Elapsed.TotalSeconds < keys.Length / 100_000.0;)
        {
            clock.Restart();
            sum = Sum(reader, keys);
            best = Math.Min(best, clock.Elapsed.TotalSeconds);
        }
        Console.WriteLine(FormattableString.Invariant($"{opening} {heap} {best / keys.Length} {sum}"));
    }

    private static object FirstRow(string data, long key)
    {
        var reader = new Reader(data);
        reader.Number(key);
        return reader;
    }

    private static long Sum(object opened, long[] keys)
    {
        var reader = (Reader)opened;
        long sum = 0;
        foreach (long key in keys) sum += reader.Number(key);
        return sum;
    }
}
