namespace GameData.Runtime
{
    using global::System;
    using global::System.Globalization;
    using global::System.Runtime.InteropServices;
    using global::System.Text;

    /// <summary>One part of a key of an untyped table. An integer, a string or bytes converts to it.</summary>
    public readonly struct KeyPart
    {
        /// <summary>In the order in which keys sort. No row's key is <c>Nothing</c>.</summary>
        internal enum Family { Nothing, Bytes, Text, Negative, Natural }

        internal readonly Family Of;
        internal readonly ulong Number;
        private readonly string? _text;  // a caller's text, which is compared without being encoded
        private readonly ArraySegment<byte> _bytes;  // after that text, if there is any

        internal KeyPart(Family family, ulong number = 0, string? text = null, ArraySegment<byte> bytes = default)
        {
            Of = family;
            Number = number;
            _text = text;
            _bytes = bytes;
        }

        public static implicit operator KeyPart(int number) => (long)number;

        public static implicit operator KeyPart(long number) =>
            new KeyPart(number < 0 ? Family.Negative : Family.Natural, unchecked((ulong)number));

        public static implicit operator KeyPart(ulong number) => new KeyPart(Family.Natural, number);

        public static implicit operator KeyPart(string? text) =>
            text == null ? default : new KeyPart(Family.Text, text: text);

        public static implicit operator KeyPart(ReadOnlyMemory<byte> bytes) =>
            new KeyPart(Family.Bytes, bytes: MemoryMarshal.TryGetArray(bytes, out var array) ? array : bytes.ToArray());

        public static implicit operator KeyPart(byte[] bytes) => new KeyPart(Family.Bytes, bytes: bytes);

        public override string ToString() => Of switch
        {
            Family.Bytes => BitConverter.ToString(_bytes.AsSpan().ToArray()),
            Family.Text => "\"" + (_text ?? Encoding.UTF8.GetString(_bytes.AsSpan())) + "\"",
            Family.Negative => unchecked((long)Number).ToString(CultureInfo.InvariantCulture),
            Family.Natural => Number.ToString(CultureInfo.InvariantCulture),
            _ => "(unrecognized)",
        };

        internal ulong Hash(ulong hash) =>
            Of >= Family.Negative ? Memo.Hash(hash, Number)
            : Memo.Hash(_text == null ? hash : Memo.Hash(hash, _text), _bytes.AsSpan());

        /// <summary>Of a caller's text.</summary>
        internal KeyPart FollowedBy(ArraySegment<byte> suffix) => new KeyPart(Of, text: _text, bytes: suffix);

        /// <summary>This part comes from a file, so any text in it is bytes.</summary>
        internal int CompareTo(in KeyPart other)
        {
            if (Of != other.Of) return Of - other.Of;
            if (Of >= Family.Negative) return Number.CompareTo(other.Number);
            return Compare(_bytes, other._text ?? "", other._bytes);
        }

        /// <summary>By UTF-8, whose order is not that of UTF-16. A lone surrogate equals nothing.</summary>
        private static int Compare(ArraySegment<byte> bytes, string text, ArraySegment<byte> after)
        {
            int at = 0;
            for (int i = 0; i < text.Length; i++)
            {
                int point = char.IsHighSurrogate(text[i]) && char.IsSurrogatePair(text, i)
                    ? char.ConvertToUtf32(text, i++)
                    : text[i];
                int rest = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
                int unit = rest == 0 ? point : ((0xFF80 >> rest) & 0xFF) | (point >> (6 * rest));
                for (; ; unit = 0x80 | ((point >> (6 * --rest)) & 0x3F))
                {
                    if (at == bytes.Count) return -1;
                    if (bytes[at++] != unit) return bytes[at - 1] - unit;
                    if (rest == 0) break;
                }
            }
            return bytes.AsSpan(at).SequenceCompareTo(after.AsSpan());
        }
    }

    /// <summary>A key to look up. Its first parts are held inline, so that a lookup makes no garbage.</summary>
    internal struct Key
    {
        private const int Inline = 3;

        public int Count;
        private KeyPart _first, _second, _third;
        private KeyPart[]? _rest;

        public Key(KeyPart only) : this()
        {
            _first = only;
            Count = 1;
        }

        public Key(KeyPart first, KeyPart second) : this()
        {
            _first = first;
            _second = second;
            Count = 2;
        }

        public Key(KeyPart first, KeyPart second, KeyPart third) : this(first, second) => Add(third);

        public Key(params KeyPart[] parts) : this()
        {
            foreach (var part in parts) Add(part);
        }

        public Key(AnyValue parts) : this() => parts.AddTo(ref this);

        public readonly KeyPart this[int index] =>
            index == 0 ? _first : index == 1 ? _second : index == 2 ? _third : _rest![index - Inline];

        public void Add(KeyPart part)
        {
            if (Count == 0) _first = part;
            else if (Count == 1) _second = part;
            else if (Count == 2) _third = part;
            else
            {
                if (_rest == null || _rest.Length == Count - Inline) Array.Resize(ref _rest, 2 * Count);
                _rest[Count - Inline] = part;
            }
            Count++;
        }

        public readonly ulong Hash()
        {
            ulong hash = 0;
            for (int i = 0; i < Count; i++) hash = this[i].Hash(hash);
            return hash;
        }

        public override readonly string ToString()
        {
            var parts = new string[Count];
            for (int i = 0; i < Count; i++) parts[i] = this[i].ToString();
            return Count == 1 ? parts[0] : "(" + string.Join(", ", parts) + ")";
        }
    }

    /// <summary>The sorted keys of one file's rows, of the rows that it removes, or of an index's entries.</summary>
    internal sealed class Keys
    {
        public readonly FileTable Table;
        public readonly string? Fields;  // of an index
        public readonly int Count;
        public readonly Slot[] Slots;
        private readonly Column _rows;  // of an index

        public Keys(Cursor cursor, FileTable table, string? fields = null)
        {
            Table = table;
            Fields = fields;
            Count = cursor.Number();
            Slots = cursor.Slots(Count, 1);
            if (fields != null) _rows = new Column(cursor, Count);
        }

        public bool AreIds => Slots.Length == 1 && Slots[0].Kind >= Kind.Int32 && Slots[0].Kind <= Kind.Int64;

        public long IdAt(int row) => unchecked((long)Slots[0].Cells[row]);

        public int RowAt(int at) => Fields == null ? at : Table.Values.File.Index(_rows[at], Table.Keys.Count);

        public Cell ValueAt(int at) => new Cell(Table.Values, RowAt(at));

        public Order All()
        {
            var order = new Order();
            order.Append(this, 0, Count);
            return order;
        }

        /// <summary>That of an index's entry goes on with its row's, so no two are equal.</summary>
        public Key At(int at)
        {
            Key key = default;
            for (int i = 0; i < Slots.Length; i++)
            {
                // Files may differ in the filler that stands for None.
                bool isFiller = Fields != null && i > 0 && i % 2 == 0 && Slots[i - 1].Cells[at] == 0;
                if (!isFiller) new Cell(Slots[i], at).AddTo(ref key);
            }
            if (Fields == null) return key;
            foreach (var slot in Table.Keys.Slots) new Cell(slot, RowAt(at)).AddTo(ref key);
            return key;
        }

        /// <summary>The row with this key, or else the complement of the row before which it belongs.</summary>
        public int Search(in Key key, int low, int high)
        {
            while (low < high)
            {
                int middle = low + (high - low) / 2, order = Compare(middle, key);
                if (order == 0) return middle;
                if (order < 0) low = middle + 1;
                else high = middle;
            }
            return ~low;
        }

        public int Compare(int row, in Key key)
        {
            if (Slots[0].Kind == Kind.Any || Fields != null) return Compare(At(row), key);
            for (int i = 0; i < Slots.Length && i < key.Count; i++)
            {
                int order = new Cell(Slots[i], row).KeyPart.CompareTo(key[i]);
                if (order != 0) return order;
            }
            return Slots.Length - key.Count;
        }

        private static int Compare(in Key stored, in Key key)
        {
            for (int i = 0; i < stored.Count && i < key.Count; i++)
            {
                int order = stored[i].CompareTo(key[i]);
                if (order != 0) return order;
            }
            return stored.Count - key.Count;
        }

        /// <summary>Likewise, where the key is one signed int, as most are.</summary>
        public int Search(long id, int low, int high)
        {
            ref readonly var ids = ref Slots[0].Cells;
            // Ids that count up are stored as their distance from a line, which leaves few rows to search.
            if (ids.Step != 0 && id >= int.MinValue && id <= int.MaxValue)
            {
                long rise = unchecked(id - (long)ids.Base), step = (long)ids.Step;
                high = (int)Math.Max(low, Math.Min(high - 1L, rise / step) + 1);
                low = (int)Math.Min(high, Math.Max(low, unchecked(rise - (long)ids.Mask) / step));
            }
            while (low < high)
            {
                int middle = low + (high - low) / 2;
                long found = unchecked((long)ids[middle]);
                if (found == id) return middle;
                if (found < id) low = middle + 1;
                else high = middle;
            }
            return ~low;
        }
    }

    /// <summary>The key of one row, as the generated code reads it.</summary>
    internal readonly struct RowKey
    {
        private readonly Keys _keys;
        private readonly int _row;

        public RowKey(Keys keys, int row)
        {
            _keys = keys;
            _row = row;
        }

        public Cell this[int part] => new Cell(_keys.Slots[part], _row);
    }
}
