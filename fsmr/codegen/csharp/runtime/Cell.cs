namespace GameData.Runtime
{
    using global::System;
    using global::System.Runtime.CompilerServices;

    /// <summary>One value of a slot. The default one is missing. Each read checks the indexes that it uses.</summary>
    internal readonly struct Cell
    {
        private readonly Slot _slot;
        private readonly int _index;

        public Cell(Slot slot, int index)
        {
            _slot = slot;
            _index = index;
        }

        public bool IsMissing => _slot == null;

        public bool Bool => UInt64 != 0;

        public int Int32 => unchecked((int)UInt64);

        public long Int64 => unchecked((long)UInt64);

        public ulong UInt64 => _slot.Cells[_index];

        public float Float32 => BitConverter.Int32BitsToSingle(Int32);

        public double Float => BitConverter.Int64BitsToDouble(Int64);

        public string Text => _slot.File.Text(UInt64);

        public ReadOnlyMemory<byte> Bytes => Pooled;

        public AnyValue Any
        {
            get
            {
                var bytes = Pooled;
                return new AnyValue(_slot.File, bytes.Offset, bytes.Offset + bytes.Count, 0);
            }
        }

        public long Enum => unchecked((long)_slot.Definition.Values[Position]);

        public ulong Flags
        {
            get
            {
                var definition = _slot.Definition;
                ulong flags = 0, position = 0;
                for (ulong bits = UInt64; bits != 0; bits >>= 1, position++)
                {
                    if ((bits & 1) == 0) continue;
                    int index = _slot.File.Index(position, definition.Values.Length);
                    if (definition.Values[index] == 0)  // all 64 bits are taken, so none is left for Unrecognized
                        throw Matcher.Mismatch(
                            _slot.File, definition.Name + " has a new flag \"" + definition.Members[index] + "\"");
                    flags |= definition.Values[index];
                }
                return flags;
            }
        }

        public Record Record
        {
            [MethodImpl(MethodImplOptions.AggressiveInlining)]
            get
            {
                var definition = _slot.Definition;
                return new Record(definition, _slot.File.Index(UInt64, definition.Records));
            }
        }

        public KeyPart KeyPart => _slot.Kind switch
        {
            Kind.UInt64 => UInt64,
            Kind.Str or Kind.Date => new KeyPart(KeyPart.Family.Text, bytes: Pooled),
            Kind.Bytes => new KeyPart(KeyPart.Family.Bytes, bytes: Pooled),
            // By its name, which holds in every file, and also for a name that the code does not know.
            Kind.Enum => new KeyPart(KeyPart.Family.Text, bytes: _slot.Definition.Spellings[Position]),
            _ => Int64,
        };

        private ArraySegment<byte> Pooled => _slot.File.Pooled(UInt64);

        private int Position => _slot.File.Index(UInt64, _slot.Definition.Members.Length);

        public bool IsPresent(out Cell value)
        {
            value = this;
            return !IsMissing && (!_slot.IsOptional || _slot.Present[_index] != 0);
        }

        /// <summary>Whether it is an enum's Unrecognized, and that stands for several names in these files.</summary>
        public bool IsAmbiguous()
        {
            if (_slot.Kind != Kind.Enum) return false;
            var own = _slot.Definition;
            if (own.Values[Position] != own.Unrecognized) return false;
            foreach (var file in _slot.File.Pack.Files)
            foreach (var other in file.Definitions)
            {
                for (int i = 0; other.Name == own.Name && i < other.Values.Length; i++)
                {
                    if (other.Values[i] == own.Unrecognized && other.Members[i] != own.Members[Position]) return true;
                }
            }
            return false;
        }

        /// <summary>A union's variant, by its position in the generated code, or -1 for an unrecognized one.</summary>
        public int Variant(out Record record)
        {
            var union = _slot.Definition;
            ulong cell = UInt64, variants = (ulong)union.Values.Length;
            if (variants == 0) throw _slot.File.Damaged("a union has no variants");
            var definition = _slot.File.Definitions[union.Structs[cell % variants]];
            int variant = unchecked((int)union.Values[cell % variants]);
            record = variant < 0
                ? default
                : new Record(definition, _slot.File.Index(cell / variants, definition.Records));
            return variant;
        }

        public Cell Part(int part) => new Cell(_slot.Parts[part], _slot.File.Index(UInt64, _slot.Inner));

        public ListView<T> List<T>(Func<Cell, T> read, int part = 0)
        {
            if (IsMissing) return default;
            int start = Items(out int count);
            return new ListView<T>(_slot.Parts[part], start, count, read);
        }

        public MapView<TKey, TValue> Map<TKey, TValue>(Func<Cell, TKey> readKey, Func<Cell, TValue> readValue) =>
            new MapView<TKey, TValue>(_slot, _index, readKey, readValue);

        /// <summary>The row that this reference names. It is missing if the reference is null.</summary>
        public Cell Follow(int table, bool isText = false, bool mayMiss = false)
        {
            if (!IsPresent(out _)) return default;
            var rows = _slot.File.Pack.Tables[table];
            var row = rows.HasIds ? rows.Find(Int64)
                : rows.HasNames && _slot.Kind == Kind.Str ? rows.Find(Text)
                : Find(rows, isText);
            return row.IsMissing && !mayMiss ? throw NoRow(rows) : row;
        }

        public void AddTo(ref Key key)
        {
            if (_slot.Kind == Kind.Any) Any.AddTo(ref key);
            else if (_slot.Kind != Kind.Tuple) key.Add(KeyPart);
            else for (int i = 0; i < _slot.Parts.Length; i++) Part(i).AddTo(ref key);
        }

        private Cell Find(Rows rows, bool isText) => isText ? rows.Translate(KeyPart) : rows.Find(AsKey());

        private PackException NoRow(Rows rows) =>
            new PackException(rows.NoRow(AsKey()) + ", which " + _slot.File.Name + " refers to");

        private Key AsKey()
        {
            Key key = default;
            AddTo(ref key);
            return key;
        }

        /// <summary>Where those of a list or map start.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int Items(out int count)
        {
            int end = _slot.File.Index(_slot.Cells[_index + 1], _slot.Inner + 1L);
            int start = _slot.File.Index(UInt64, end + 1L);
            count = end - start;
            return start;
        }
    }

    /// <summary>One value of a struct. Fields are numbered as in the generated code.</summary>
    internal readonly struct Record
    {
        private readonly Definition _definition;
        private readonly int _index;

        public Record(Definition definition, int index)
        {
            _definition = definition;
            _index = index;
        }

        public Cell this[int field] => new Cell((_definition ?? throw NotRead()).Fields[field], _index);

        public bool IsDefault => _definition == null;

        public bool Is(Record other) => _definition == other._definition && _index == other._index;

        public override int GetHashCode() => _index;

        private static InvalidOperationException NotRead() => new InvalidOperationException(
            "This row is `default`: a TryGet did not find it, or nothing has set it. " +
            "A row cannot be serialised, so save its key or its table's Id, and look it up");
    }
}
