namespace GameData.Runtime
{
    using global::System;
    using global::System.Collections;
    using global::System.Collections.Generic;
    using global::System.Diagnostics.CodeAnalysis;
    using global::System.Runtime.CompilerServices;

    /// <summary>A list in a pack, or some rows of a table. Its items are read when they are asked for.</summary>
    public readonly struct ListView<T> : IReadOnlyList<T>
    {
        private readonly object? _items;  // a Slot, or an Order of rows
        private readonly int _start;
        private readonly Func<Cell, T> _read;

        internal ListView(object? items, int start, int count, Func<Cell, T> read)
        {
            _items = items;
            _start = start;
            Count = count;
            _read = read;
        }

        public int Count { get; }

        public T this[int index] =>
            index >= 0 && index < Count
                ? _read(_items is Slot slot ? new Cell(slot, _start + index) : ((Order)_items!).ValueAt(_start + index))
                : throw new ArgumentOutOfRangeException(nameof(index));

        public override string ToString() => Display.Of(this);

        public Enumerator GetEnumerator() => new Enumerator(this);

        IEnumerator<T> IEnumerable<T>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        public struct Enumerator : IEnumerator<T>
        {
            private readonly ListView<T> _list;
            private int _index;

            internal Enumerator(ListView<T> list)
            {
                _list = list;
                _index = -1;
            }

            public readonly T Current => _list[_index];

            readonly object? IEnumerator.Current => Current;

            public bool MoveNext() => ++_index < _list.Count;

            public void Reset() => _index = -1;

            public readonly void Dispose() { }
        }
    }

    /// <summary>A map in a pack, in the order in which it was written.</summary>
    public readonly struct MapView<TKey, TValue> : IReadOnlyDictionary<TKey, TValue>, IMap
    {
        private const int FewKeys = 4;  // which are not worth the memo's memory

        // Null unless the keys are ints. A cast would box them on some runtimes.
        private static readonly Func<TKey, long>? ToInt =
            (Func<int, long>)(key => key) as Func<TKey, long> ?? (Func<long, long>)(key => key) as Func<TKey, long>;

        private readonly Slot _maps;  // all of its maps share one memo, whose places count all their entries
        private readonly int _index;
        private readonly Func<Cell, TKey> _readKey;
        private readonly Func<Cell, TValue> _readValue;

        internal MapView(Slot maps, int index, Func<Cell, TKey> readKey, Func<Cell, TValue> readValue)
        {
            _maps = maps;
            _index = index;
            _readKey = readKey;
            _readValue = readValue;
        }

        public int Count => Keys.Count;

        public ListView<TKey> Keys => new Cell(_maps, _index).List(_readKey);

        public ListView<TValue> Values => new Cell(_maps, _index).List(_readValue, part: 1);

        IEnumerable<TKey> IReadOnlyDictionary<TKey, TValue>.Keys => Keys;

        IEnumerable<TValue> IReadOnlyDictionary<TKey, TValue>.Values => Values;

        IEnumerable<(object? Key, object? Value)> IMap.Pairs
        {
            get
            {
                foreach (var pair in this) yield return (pair.Key, pair.Value);
            }
        }

        public TValue this[TKey key]
        {
            [MethodImpl(MethodImplOptions.AggressiveInlining)]
            get => PlaceOf(key) is >= 0 and var place ? ValueAt(place) : throw NoKey(key);
        }

        public bool ContainsKey(TKey key) => PlaceOf(key) >= 0;

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool TryGet(TKey key, [MaybeNullWhen(false)] out TValue value)
        {
            int place = PlaceOf(key);
            value = place < 0 ? default : ValueAt(place);
            return place >= 0;
        }

        bool IReadOnlyDictionary<TKey, TValue>.TryGetValue(TKey key, out TValue value) => TryGet(key, out value!);

        public override string ToString() => Display.Of(this);

        public Enumerator GetEnumerator() => new Enumerator(this);

        IEnumerator<KeyValuePair<TKey, TValue>> IEnumerable<KeyValuePair<TKey, TValue>>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        private static KeyNotFoundException NoKey(TKey key) => new KeyNotFoundException($"The map has no key {key}");

        private TValue ValueAt(int place) => _readValue(new Cell(_maps.Parts[1], place));

        /// <summary>
        /// The place of a key's entry, or -1. A tag ends in the map's index, so it never leads into another map.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private int PlaceOf(TKey key)
        {
            if (_maps == null) return -1;
            ulong number = typeof(TKey) == typeof(string) || ToInt == null ? ulong.MaxValue : unchecked((ulong)ToInt(key));
            bool isExact = number >> 32 - _maps.IndexBits == 0;
            uint bits = unchecked((uint)(isExact ? number : Memo.Tag(Hash(key)))) << _maps.IndexBits | (uint)_index;
            ulong tag = isExact ? Memo.ExactTag(bits) : bits;
            return _maps.Memo is { } memo && memo.Recall(tag, out int place) && (isExact || IsAt(place, key))
                ? place
                : Search(key, tag);
        }

        private int Search(TKey key, ulong tag)
        {
            int start = new Cell(_maps, _index).Items(out int count);
            for (int place = start; place < start + count; place++)
            {
                if (!IsAt(place, key)) continue;
                if (new Cell(_maps.Parts[0], place).IsAmbiguous()) return -1;
                if (count > FewKeys) (_maps.Memo ??= new Memo(_maps.Inner)).Remember(tag, place);
                return place;
            }
            return -1;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private bool IsAt(int place, TKey key) => typeof(TKey) == typeof(string)
            ? new Cell(_maps.Parts[0], place).Text == key as string
            : AreEqual(_readKey(new Cell(_maps.Parts[0], place)), key);

        // A type is tested first, as some runtimes would box the key for `is`.
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private static ulong Hash(TKey key) =>
            typeof(TKey) == typeof(string) ? Memo.Hash(0, key as string)
            : typeof(TKey) == typeof(ReadOnlyMemory<byte>) && key is ReadOnlyMemory<byte> bytes ? Memo.Hash(0, bytes.Span)
            : Memo.Hash(0, unchecked((uint)EqualityComparer<TKey>.Default.GetHashCode(key!)));

        private static bool AreEqual(TKey left, TKey right) =>
            typeof(TKey) == typeof(ReadOnlyMemory<byte>) && left is ReadOnlyMemory<byte> one
                && right is ReadOnlyMemory<byte> other
                ? one.Span.SequenceEqual(other.Span)
                : EqualityComparer<TKey>.Default.Equals(left, right);

        public struct Enumerator : IEnumerator<KeyValuePair<TKey, TValue>>
        {
            private readonly ListView<TKey> _keys;
            private readonly ListView<TValue> _values;
            private int _index;

            internal Enumerator(MapView<TKey, TValue> map)
            {
                _keys = map.Keys;
                _values = map.Values;
                _index = -1;
            }

            public readonly KeyValuePair<TKey, TValue> Current =>
                new KeyValuePair<TKey, TValue>(_keys[_index], _values[_index]);

            readonly object IEnumerator.Current => Current;

            public bool MoveNext() => ++_index < _keys.Count;

            public void Reset() => _index = -1;

            public readonly void Dispose() { }
        }
    }
}
