namespace GameData.Runtime
{
    using global::System.Collections.Generic;

    /// <summary>Keys that follow each other both in one file and among those of all files.</summary>
    internal sealed class Run
    {
        public readonly Keys Keys;
        public readonly int Start, Position;  // of its first: among the file's keys, and among all
        public int End;

        public Run(Keys keys, int start, int end, int position)
        {
            Keys = keys;
            Start = start;
            End = end;
            Position = position;
        }
    }

    /// <summary>
    /// The sorted keys of a table or an index, over all files. Patches cut them into runs, so they cost only as much
    /// as they change. It does not change once it is shared.
    /// </summary>
    internal sealed class Order
    {
        public readonly List<Run> Runs = new List<Run>();  // none is empty
        public int Count;

        public void Append(Keys keys, int start, int end)
        {
            if (start == end) return;
            if (end - start > int.MaxValue - Count) throw keys.Table.Values.File.Damaged("it has too many rows");
            var last = Runs.Count > 0 ? Runs[Runs.Count - 1] : null;
            if (last != null && last.Keys == keys && last.End == start) last.End = end;
            else Runs.Add(new Run(keys, start, end, Count));
            Count += end - start;
        }

        /// <summary>This without the keys of <c>other</c>, or with those in their place.</summary>
        public Order Merge(Order other, bool removes = false)
        {
            var merged = new Order();
            int next = 0;
            void Take()
            {
                var keys = other.KeysAt(next++, out int at);
                if (!removes) merged.Append(keys, at, at + 1);
            }

            foreach (var run in Runs)
            {
                int start = run.Start;
                for (; next < other.Count && start < run.End; Take())
                {
                    var key = other.KeysAt(next, out int at).At(at);
                    if (run.Keys.Compare(run.End - 1, key) < 0) break;
                    int found = run.Keys.Search(key, start, run.End);
                    merged.Append(run.Keys, start, found < 0 ? ~found : found);
                    start = found < 0 ? ~found : found + 1;
                }
                merged.Append(run.Keys, start, run.End);
            }
            while (next < other.Count) Take();
            return merged;
        }

        /// <summary>The file's keys that a position is among, and where.</summary>
        public Keys KeysAt(int position, out int at)
        {
            int low = 0, high = Runs.Count - 1;
            while (low < high)
            {
                int middle = high - (high - low) / 2;
                if (Runs[middle].Position <= position) low = middle;
                else high = middle - 1;
            }
            var run = Runs[low];
            at = run.Start + (position - run.Position);
            return run.Keys;
        }

        public Cell ValueAt(int position) => KeysAt(position, out int at).ValueAt(at);
    }

    /// <summary>
    /// The keys that start with some parts. If there are none, it is empty at the place where they would be.
    /// </summary>
    internal readonly struct KeyRange
    {
        private readonly Order? _order;  // null once a part is one that no key can have, and that has no place
        private readonly int _start, _end, _parts;

        public KeyRange(Order order) : this(order, 0, order.Count, 0) { }

        private KeyRange(Order order, int start, int end, int parts)
        {
            _order = order;
            _start = start;
            _end = end;
            _parts = parts;
        }

        /// <summary>The row of a whole key, or a missing cell.</summary>
        public Cell Row => _start < _end ? Floor : default;

        /// <summary>The last row in it or before it, or a missing cell.</summary>
        public Cell Floor => _end > 0 ? _order!.ValueAt(_end - 1) : default;

        /// <summary>Those whose next part is this.</summary>
        public KeyRange With(KeyPart part)
        {
            if (_order == null || part.Of == KeyPart.Family.Nothing) return default;
            int start = Bound(_start, part, 0);
            return new KeyRange(_order, start, Bound(start, part, 1), _parts + 1);
        }

        public KeyRange Through(KeyRange last) =>
            _order == null || last._end < _start ? default : new KeyRange(_order, _start, last._end, 0);

        public ListView<T> List<T>(global::System.Func<Cell, T> read) => new ListView<T>(_order, _start, _end - _start, read);

        /// <summary>The first position from <c>low</c> on whose part compares as <c>least</c> or more.</summary>
        private int Bound(int low, in KeyPart part, int least)
        {
            for (int high = _end; low < high;)
            {
                int middle = low + (high - low) / 2;
                var keys = _order!.KeysAt(middle, out int at);
                if (new Cell(keys.Slots[_parts], at).KeyPart.CompareTo(part) < least) low = middle + 1;
                else high = middle;
            }
            return low;
        }
    }
}
