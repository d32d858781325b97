namespace GameData.Runtime
{
    using global::System;
    using global::System.Collections;
    using global::System.Collections.Generic;
    using global::System.Diagnostics.CodeAnalysis;

    /// <summary>Rows by their keys, in key order. A row is read in place, one field at a time.</summary>
    public abstract class Table<TKey, TRow> : IReadOnlyCollection<TRow>
    {
        private protected readonly Rows _rows;
        private Func<Cell, TRow>? _readRow;

        private protected Table(Rows rows) => _rows = rows;

        public int Count => _rows.Order.Count;

        public IEnumerable<TKey> Keys
        {
            get
            {
                for (var rows = GetEnumerator(); rows.MoveNext();) yield return rows.Key;
            }
        }

        /// <summary>Each row with its key.</summary>
        public IEnumerable<KeyValuePair<TKey, TRow>> Entries
        {
            get
            {
                for (var rows = GetEnumerator(); rows.MoveNext();)
                    yield return new KeyValuePair<TKey, TRow>(rows.Key, rows.Current);
            }
        }

        /// <exception cref="KeyNotFoundException">There is no such row.</exception>
        public TRow this[TKey key] => Find(key) is { IsMissing: false } row ? ReadRow(row) : throw NoRow(key);

        public bool ContainsKey(TKey key) => !Find(key).IsMissing;

        public bool TryGet(TKey key, [MaybeNullWhen(false)] out TRow row) => Read(Find(key), out row);

        public Enumerator GetEnumerator() => new Enumerator(this);

        IEnumerator<TRow> IEnumerable<TRow>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        private protected abstract Key ToKey(TKey key);

        private protected abstract TKey ReadKey(RowKey key);

        private protected abstract TRow ReadRow(Cell row);

        private protected virtual Cell Find(TKey key) => _rows.Find(ToKey(key));

        private protected ListView<TRow> List(KeyRange range) => range.List(_readRow ??= ReadRow);

        // It stands apart, so that a lookup need not clear a Key on its stack.
        private KeyNotFoundException NoRow(TKey key) => new KeyNotFoundException(_rows.NoRow(ToKey(key)));

        private protected bool Read(Cell cell, [MaybeNullWhen(false)] out TRow row)
        {
            row = cell.IsMissing ? default : ReadRow(cell);
            return !cell.IsMissing;
        }

        public struct Enumerator : IEnumerator<TRow>
        {
            private readonly Table<TKey, TRow> _table;
            private Run? _run;
            private int _nextRun, _row;

            internal Enumerator(Table<TKey, TRow> table) : this() => _table = table;

            public readonly TRow Current => _table.ReadRow(new Cell(_run!.Keys.Table.Values, _row));

            readonly object? IEnumerator.Current => Current;

            internal readonly TKey Key => _table.ReadKey(new RowKey(_run!.Keys, _row));

            public bool MoveNext()
            {
                if (_run != null && ++_row < _run.End) return true;
                var runs = _table._rows.Order.Runs;
                _run = _nextRun < runs.Count ? runs[_nextRun++] : null;
                _row = _run?.Start ?? 0;
                return _run != null;
            }

            public void Reset() => this = new Enumerator(_table);

            public readonly void Dispose() { }
        }
    }

    /// <summary>A table whose keys have a declared type, so that they have ranges.</summary>
    public abstract class TypedTable<TKey, TRow> : Table<TKey, TRow>
    {
        private protected TypedTable(Rows rows) : base(rows) { }

        /// <summary>The rows from one key to another, with both.</summary>
        public ListView<TRow> Between(TKey low, TKey high) => List(RangeOf(low).Through(RangeOf(high)));

        /// <summary>The last row at or below a key.</summary>
        /// <exception cref="KeyNotFoundException">All rows are above it.</exception>
        public TRow Floor(TKey key) =>
            TryFloor(key, out var row) ? row : throw new KeyNotFoundException(_rows.NoRow(ToKey(key)) + " or below it");

        public bool TryFloor(TKey key, [MaybeNullWhen(false)] out TRow row) => Read(RangeOf(key).Floor, out row);

        private protected abstract KeyRange RangeOf(TKey key);
    }

    /// <summary>A table whose keys have no declared type. It lists each key as an array of its parts.</summary>
    public abstract class OpenTable<TRow> : Table<AnyValue, TRow>
    {
        private protected OpenTable(Rows rows) : base(rows) { }

        public TRow this[params KeyPart[] key] =>
            TryGet(key, out var row) ? row : throw new KeyNotFoundException(_rows.NoRow(new Key(key)));

        public bool ContainsKey(params KeyPart[] key) => !_rows.Find(new Key(key)).IsMissing;

        public bool TryGet(KeyPart key, [MaybeNullWhen(false)] out TRow row) => Read(_rows.Find(new Key(key)), out row);

        public bool TryGet(KeyPart[] key, [MaybeNullWhen(false)] out TRow row) =>
            Read(_rows.Find(new Key(key)), out row);

        private protected override Key ToKey(AnyValue key) => new Key(key);

        private protected override AnyValue ReadKey(RowKey key) => key[0].Any;
    }
}
