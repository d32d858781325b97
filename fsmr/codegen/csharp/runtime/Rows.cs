namespace GameData.Runtime
{
    using global::System.Collections.Generic;
    using global::System.Runtime.CompilerServices;
    using global::System.Threading;

    /// <summary>A table's rows over all files, and the ways to find them.</summary>
    internal sealed class Rows
    {
        public readonly string Name;
        public readonly List<string> Languages = new List<string>();
        public readonly bool HasIds;  // its key is one signed int
        public readonly bool HasNames;  // its key is one str
        public readonly Order Order;

        private readonly FileTable _oldest;
        private readonly List<FileTable> _layers;
        private readonly Order?[] _indexes;  // each is made at its first use
        private volatile Memo? _memo;  // its places count the rows of all layers, oldest first

        public Rows(List<FileTable> layers)
        {
            _layers = layers;
            _oldest = layers[0];
            _indexes = new Order?[_oldest.MatchedIndexes.Length];
            Name = _oldest.Name;
            HasIds = _oldest.Keys.AreIds;
            HasNames = _oldest.Keys.Slots.Length == 1 && _oldest.Keys.Slots[0].Kind == Kind.Str;
            Order = _oldest.Keys.All();
            for (int i = 0; i < layers.Count; i++)
            {
                var layer = layers[i];
                if (i > 0)
                {
                    layers[i - 1].Above = layer;
                    Order = Order.Merge(layer.Removed.All(), removes: true).Merge(layer.Keys.All());
                }
                bool isOverlay = layer.Values.File.IsOverlay;
                if (!isOverlay) Languages.Clear();
                foreach (string language in layer.Languages)
                {
                    if (!Languages.Contains(language)) Languages.Add(language);
                }
                if ((!isOverlay && Order.Count != layer.Total) || (layer.IsSingle && Order.Count != 1))
                    throw layer.Values.File.Damaged("the table \"" + Name + "\" has a wrong number of rows");
            }
        }

        public Cell Single => Order.ValueAt(0);

        public KeyRange All => new KeyRange(Order);

        /// <summary>Indexes are numbered as in the generated code.</summary>
        public KeyRange Index(int number)
        {
            var index = Volatile.Read(ref _indexes[number]);
            if (index == null) Volatile.Write(ref _indexes[number], index = MergeIndex(number));
            return new KeyRange(index);
        }

        /// <summary>A string in the current language, or else in the table's first.</summary>
        public Cell Translate(KeyPart key, bool isCounted = false, ulong? size = null)
        {
            var row = Translate(_oldest.Values.File.Pack.Language, key, isCounted, size);
            return row.IsMissing && Languages.Count > 0 ? Translate(Languages[0], key, isCounted, size) : row;
        }

        public string String(string key, bool isCounted = false, ulong? size = null) =>
            Translate(key, isCounted, size) is { IsMissing: false } row
                ? row.Text
                : throw new KeyNotFoundException(NoRow(new Key(key)));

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

        private Order MergeIndex(int number)
        {
            if (_layers.Count == 1) return _oldest.MatchedIndexes[number].All();
            var merged = new Order();
            foreach (var layer in _layers)
            {
                var isLeft = new bool[layer.Keys.Count];
                foreach (var run in Order.Runs)
                {
                    if (run.Keys == layer.Keys) global::System.Array.Fill(isLeft, true, run.Start, run.End - run.Start);
                }
                var (index, left) = (layer.MatchedIndexes[number], new Order());
                for (int entry = 0; entry < index.Count; entry++)
                {
                    if (isLeft[index.RowAt(entry)]) left.Append(index, entry, entry + 1);
                }
                merged = merged.Merge(left);
            }
            return merged;
        }

        private Cell Translate(string language, KeyPart key, bool isCounted, ulong? size)
        {
            Cell row = default;
            if (size != null && PluralOf(language, size.Value) is { } plural)
                row = Find(new Key(language, key.FollowedBy(plural.Suffix)));
            if (row.IsMissing && isCounted) row = Find(new Key(language, key.FollowedBy(Plural.Other)));
            return row.IsMissing ? Find(new Key(language, key)) : row;
        }

        private Plural? PluralOf(string language, ulong size)
        {
            for (int i = _layers.Count - 1; i >= 0; i--)
            {
                foreach (var plural in _layers[i].Plurals)
                {
                    if (plural.Fits(language, size)) return plural;
                }
            }
            return null;
        }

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
            if (_memo is not { } memo || !memo.Recall(tag, out row)) return false;
            for (; row >= table.Keys.Count; table = table.Above!) row -= table.Keys.Count;
            return true;
        }

        private Cell Remember(ulong tag, FileTable table, int row)
        {
            if (row < 0) return default;
            long place = row;
            for (var beneath = _oldest; beneath != table; beneath = beneath.Above!) place += beneath.Keys.Count;
            (_memo ??= new Memo(Order.Count, HasIds ? Spread() : ulong.MaxValue)).Remember(tag, place);
            return new Cell(table.Values, row);
        }

        private ulong Spread()
        {
            Run first = Order.Runs[0], last = Order.Runs[Order.Runs.Count - 1];
            return unchecked((ulong)(last.Keys.IdAt(last.End - 1) - first.Keys.IdAt(first.Start)));
        }

        private Cell Search(in Key key, ulong tag)
        {
            var runs = Order.Runs;
            if (runs.Count == 0) return default;
            int low = 0, high = runs.Count - 1;
            while (low < high)
            {
                int middle = low + (high - low) / 2;
                if (runs[middle].Keys.Compare(runs[middle].End - 1, key) < 0) low = middle + 1;
                else high = middle;
            }
            var run = runs[low];
            return Remember(tag, run.Keys.Table, run.Keys.Search(key, run.Start, run.End));
        }

        private Cell Search(long id, ulong tag)
        {
            var runs = Order.Runs;
            if (runs.Count == 0) return default;
            int low = 0, high = runs.Count - 1;
            while (low < high)
            {
                int middle = low + (high - low) / 2;
                if (runs[middle].Keys.IdAt(runs[middle].End - 1) < id) low = middle + 1;
                else high = middle;
            }
            var run = runs[low];
            return Remember(tag, run.Keys.Table, run.Keys.Search(id, run.Start, run.End));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]  // or each lookup would clear a Key on its stack
        private Cell Search(string? text, ulong tag)
        {
            var found = Search(new Key(text), tag);
            // Decoded now, so that the next lookup makes no garbage.
            if (Recall(tag, out var table, out int row)) _ = new RowKey(table.Keys, row)[0].Text;
            return found;
        }
    }
}
