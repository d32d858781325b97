namespace GameData.Runtime
{
    using global::System.Collections.Generic;
    using global::System.Runtime.CompilerServices;

    /// <summary>Rows that follow each other both in one file and in the patched table.</summary>
    internal sealed class Run
    {
        public readonly FileTable Table;
        public readonly int Start, End;

        public Run(FileTable table, int start, int end)
        {
            Table = table;
            Start = start;
            End = end;
        }
    }

    /// <summary>
    /// A table's rows in key order. Patches cut it into runs, so they cost only as much as they change.
    /// </summary>
    internal sealed class Rows
    {
        public readonly string Name;
        public readonly string[] Languages;
        public readonly int Count;
        public readonly bool HasIds;  // its key is one signed int
        public readonly bool HasNames;  // its key is one str
        public readonly Run[] Runs;  // none is empty

        private readonly FileTable _oldest;
        private Memo? _memo;  // its places count the rows of all layers, oldest first

        public Rows(List<FileTable> layers)
        {
            var runs = new List<Run>();
            Append(runs, layers[0], 0, layers[0].Keys.Count);
            for (int i = 1; i < layers.Count; i++)
                runs = Merge(Merge(runs, layers[i].Removed, null), layers[i].Keys, layers[i]);
            Runs = runs.ToArray();
            _oldest = layers[0];
            for (int i = 1; i < layers.Count; i++) layers[i - 1].Above = layers[i];

            var newest = layers[layers.Count - 1];
            Name = newest.Name;
            Languages = newest.Languages;
            Count = newest.Total;
            HasIds = newest.Keys.AreIds;
            HasNames = newest.Keys.Slots.Length == 1 && newest.Keys.Slots[0].Kind == Kind.Str;
            long count = 0;
            foreach (var run in Runs) count += run.End - run.Start;
            if (count != Count || (newest.IsSingle && count != 1))
                throw newest.Values.File.Damaged("the table \"" + Name + "\" has a wrong number of rows");
        }

        public Cell Single => new Cell(Runs[0].Table.Values, Runs[0].Start);

        /// <summary>The row's value, or a missing cell.</summary>
        public Cell Find(in Key key)
        {
            ulong tag = Memo.Tag(key.Hash());
            return Recall(tag, out var table, out int row) && table.Keys.Compare(row, key) == 0
                ? new Cell(table.Values, row)
                : Search(key, tag);
        }

        /// <summary>The same, several times as fast, for a table that <see cref="HasIds"/>.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Cell Find(int id)
        {
            ulong tag = Memo.ExactTag(unchecked((uint)id));
            return Recall(tag, out var table, out int row) ? new Cell(table.Values, row) : Search(id, tag);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Cell Find(long id) => id == unchecked((int)id) ? Find((int)id) : FindLarge(id);

        /// <summary>Likewise, for a table that <see cref="HasNames"/>.</summary>
        public Cell Find(string? text)
        {
            ulong tag = Memo.Tag(Memo.Hash(0, text));
            return Recall(tag, out var table, out int row) && new RowKey(table.Keys, row)[0].Text == text
                ? new Cell(table.Values, row)
                : Search(text, tag);
        }

        public string NoRow(in Key key) => $"The table \"{Name}\" has no row {key}";

        private Cell FindLarge(long id)
        {
            ulong tag = Memo.Tag(Memo.Hash(0, unchecked((ulong)id)));
            return Recall(tag, out var table, out int row) && table.Keys.IdAt(row) == id
                ? new Cell(table.Values, row)
                : Search(id, tag);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private bool Recall(ulong tag, out FileTable table, out int row)
        {
            table = _oldest;
            row = 0;
            if (_memo == null || !_memo.Recall(tag, out row)) return false;
            for (; row >= table.Keys.Count; table = table.Above!) row -= table.Keys.Count;
            return true;
        }

        private Cell Remember(ulong tag, FileTable table, int row)
        {
            if (row < 0) return default;
            long place = row;
            for (var beneath = _oldest; beneath != table; beneath = beneath.Above!) place += beneath.Keys.Count;
            (_memo ??= new Memo(Count, HasIds ? Spread() : ulong.MaxValue)).Remember(tag, place);
            return new Cell(table.Values, row);
        }

        private ulong Spread()
        {
            Run first = Runs[0], last = Runs[Runs.Length - 1];
            return unchecked((ulong)(last.Table.Keys.IdAt(last.End - 1) - first.Table.Keys.IdAt(first.Start)));
        }

        private Cell Search(in Key key, ulong tag)
        {
            if (Runs.Length == 0) return default;
            int low = 0, high = Runs.Length - 1;
            while (low < high)
            {
                int middle = low + (high - low) / 2;
                if (Runs[middle].Table.Keys.Compare(Runs[middle].End - 1, key) < 0) low = middle + 1;
                else high = middle;
            }
            var run = Runs[low];
            return Remember(tag, run.Table, run.Table.Keys.Search(key, run.Start, run.End));
        }

        private Cell Search(long id, ulong tag)
        {
            if (Runs.Length == 0) return default;
            int low = 0, high = Runs.Length - 1;
            while (low < high)
            {
                int middle = low + (high - low) / 2;
                if (Runs[middle].Table.Keys.IdAt(Runs[middle].End - 1) < id) low = middle + 1;
                else high = middle;
            }
            var run = Runs[low];
            return Remember(tag, run.Table, run.Table.Keys.Search(id, run.Start, run.End));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]  // or each lookup would clear a Key on its stack
        private Cell Search(string? text, ulong tag)
        {
            var found = Search(new Key(text), tag);
            // Decoded now, so that the next lookup makes no garbage.
            if (Recall(tag, out var table, out int row)) _ = new RowKey(table.Keys, row)[0].Text;
            return found;
        }

        /// <summary>
        /// Takes these keys out of the runs, and puts the rows of <c>source</c>, if any, in their place.
        /// </summary>
        private static List<Run> Merge(List<Run> runs, Keys keys, FileTable? source)
        {
            var merged = new List<Run>();
            int next = 0;
            foreach (var run in runs)
            {
                int start = run.Start;
                for (; next < keys.Count && start < run.End; next++)
                {
                    var key = keys.At(next);
                    if (run.Table.Keys.Compare(run.End - 1, key) < 0) break;
                    int found = run.Table.Keys.Search(key, start, run.End);
                    Append(merged, run.Table, start, found < 0 ? ~found : found);
                    start = found < 0 ? ~found : found + 1;
                    if (source != null) Append(merged, source, next, next + 1);
                }
                Append(merged, run.Table, start, run.End);
            }
            if (source != null) Append(merged, source, next, keys.Count);
            return merged;
        }

        private static void Append(List<Run> runs, FileTable table, int start, int end)
        {
            if (start == end) return;
            var last = runs.Count > 0 ? runs[runs.Count - 1] : null;
            if (last != null && last.Table == table && last.End == start)
                runs[runs.Count - 1] = new Run(table, last.Start, end);
            else runs.Add(new Run(table, start, end));
        }
    }
}
