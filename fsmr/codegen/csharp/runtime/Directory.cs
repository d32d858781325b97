namespace GameData.Runtime
{
    using global::System;
    using global::System.Runtime.CompilerServices;
    using global::System.Text;

    /// <summary>The numbers are part of the format.</summary>
    internal enum Kind
    {
        Bool = 1, Int32, Int, Int64, UInt64, Float32, Float, Str, Date, Bytes, Any,
        List, Map, Tuple, Enum, Flags, Struct, Union,
    }

    /// <summary>What a file's table does to the same table in the files beneath it.</summary>
    internal enum Mode { Whole, Changes, Dropped }

    /// <summary>Reads the pieces of one block of a directory.</summary>
    internal sealed class Cursor
    {
        public readonly PackFile File;
        private readonly long _end;
        private long _at;

        public Cursor(PackFile file, long start, long end)
        {
            File = file;
            _at = start;
            _end = end;
        }

        public bool IsAtEnd => _at == _end;

        public int Take(int size)
        {
            if (size > _end - _at) throw File.Damaged("its directory ends early");
            _at += size;
            return (int)(_at - size);
        }

        public int Number(long limit = int.MaxValue)
        {
            long value = 0;
            for (int shift = 0; shift < 35; shift += 7)
            {
                long piece = File.Bytes[Take(1)];
                value |= (piece & 0x7F) << shift;
                if (value > limit) break;
                if (piece < 0x80) return (int)value;
            }
            throw File.Damaged("a number in its directory is too large");
        }

        /// <summary>The length of a list. Each item takes a byte at least, so this is safe to allocate.</summary>
        public int Count() => Number(_end - _at - 1);

        public string Text()
        {
            int size = Number();
            return Encoding.UTF8.GetString(File.Bytes, Take(size), size);
        }

        public Cursor Block()
        {
            int size = Number();
            return new Cursor(File, Take(size), _at);
        }

        public Slot[] Slots(int count, int depth)
        {
            var slots = new Slot[Count()];
            for (int i = 0; i < slots.Length; i++) slots[i] = new Slot(Block(), count, depth);
            return slots;
        }
    }

    /// <summary>Numbers of 64 bits, each stored in as few bits as their range needs.</summary>
    internal readonly struct Column
    {
        public readonly int Width;
        public readonly ulong Base, Step, Mask;
        private readonly byte[] _bytes;
        private readonly int _offset;

        public Column(Cursor cursor, long count)
        {
            _bytes = cursor.File.Bytes;
            Width = cursor.Number(64);
            _offset = cursor.Number();
            Step = (ulong)cursor.Number();
            Base = PackFile.UInt64At(_bytes, cursor.Take(8));
            Mask = Width == 64 ? ulong.MaxValue : (1UL << Width) - 1;
            if ((Width > 32 && Width != 64) || _offset + (count * Width + 7) / 8 + 8 > _bytes.Length)
                throw cursor.File.Damaged("a column does not fit in it");
            cursor.File.CountCells(count);
        }

        public ulong this[int index]
        {
            [MethodImpl(MethodImplOptions.AggressiveInlining)]
            get
            {
                ulong line = unchecked(Base + Step * (ulong)index);
                if (Width == 0) return line;
                long bit = (long)index * Width;
                ulong bits = PackFile.UInt64At(_bytes, _offset + (int)(bit >> 3)) >> (int)(bit & 7);
                return unchecked(line + (bits & Mask));
            }
        }
    }

    /// <summary>The values of one place, such as a field, or the items of that field's lists.</summary>
    internal sealed class Slot
    {
        private const int MaxDepth = 100;

        public readonly PackFile File;
        public readonly Kind Kind;
        public readonly bool IsOptional;
        public readonly string Target = "";
        public readonly Column Cells, Present;
        public readonly int Inner;
        public readonly Slot[] Parts = Array.Empty<Slot>();
        public readonly int IndexBits;  // of a slot of maps: how many bits number them
        public volatile Memo? Memo;  // of the keys of maps
        public readonly Definition Definition = null!;  // of an enum, flags, struct or union

        public Slot(Cursor cursor, int count, int depth)
        {
            File = cursor.File;
            if (depth > MaxDepth) throw File.Damaged("its types nest too deeply");
            Kind = (Kind)cursor.Number();
            if (Kind < Kind.Bool || Kind > Kind.Union) return;  // from a later writer, and never read
            IsOptional = cursor.Number(1) == 1;
            Target = cursor.Text();
            Cells = new Column(cursor, Kind == Kind.List || Kind == Kind.Map ? count + 1L : count);
            if (IsOptional) Present = new Column(cursor, count);
            if (Kind >= Kind.Enum)
            {
                Definition = File.Definitions[cursor.Number(File.Definitions.Length - 1)];
            }
            else if (Kind >= Kind.List)
            {
                while (count >> IndexBits > 0) IndexBits++;
                Inner = cursor.Number();
                Parts = cursor.Slots(Inner, depth + 1);
            }
        }

        public bool IsDeclared => Kind >= Kind.Enum && Kind <= Kind.Union;
    }

    /// <summary>An enum, flags, struct or union, as a file has it.</summary>
    internal sealed class Definition
    {
        public Kind Kind;
        public string Name = "";
        public int Records;
        public string[] Members = Array.Empty<string>();
        public byte[][] Spellings = Array.Empty<byte[]>();  // of an enum: its members in UTF-8
        public Slot[] Slots = Array.Empty<Slot>();  // of a struct
        public int[] Structs = Array.Empty<int>();  // of a union

        // The matcher fills these in while the pack is opened.
        public bool IsMatched;
        public Slot[] Fields = Array.Empty<Slot>();  // in the generated code's order
        public ulong[] Values = Array.Empty<ulong>();  // what each member or variant is in the generated code
        public ulong Unrecognized;

        /// <summary>After all have been made, as a slot may point ahead.</summary>
        public void Read(Cursor cursor)
        {
            Kind = (Kind)cursor.Number();
            if (Kind < Kind.Enum || Kind > Kind.Union) return;  // from a later writer, and never read
            Name = cursor.Text();
            if (Kind == Kind.Struct) cursor.File.CountCells(Records = cursor.Number());
            if (Kind == Kind.Union) cursor.Text();  // the tag's name
            Members = new string[cursor.Count()];
            if (Kind == Kind.Flags && Members.Length > 64) throw cursor.File.Damaged("it has more than 64 flags");
            if (Kind == Kind.Enum) Spellings = new byte[Members.Length][];
            if (Kind == Kind.Struct) Slots = new Slot[Members.Length];
            if (Kind == Kind.Union) Structs = new int[Members.Length];
            for (int i = 0; i < Members.Length; i++)
            {
                Members[i] = cursor.Text();
                if (Kind == Kind.Enum) Spellings[i] = Encoding.UTF8.GetBytes(Members[i]);
                if (Kind == Kind.Struct) Slots[i] = new Slot(cursor.Block(), Records, 1);
                if (Kind == Kind.Union) Structs[i] = cursor.Number(cursor.File.Definitions.Length - 1);
            }
        }
    }

    /// <summary>What one file holds of a table.</summary>
    internal sealed class FileTable
    {
        public readonly string Name;
        public readonly Mode Mode;
        public readonly bool IsSingle;
        public readonly string[] Languages = Array.Empty<string>();
        public readonly int Total;
        public readonly Keys[] Indexes = Array.Empty<Keys>();
        public readonly Plural[] Plurals = Array.Empty<Plural>();

        // These are filled in while the pack is opened.
        public Keys[] MatchedIndexes = Array.Empty<Keys>();  // in the generated code's order
        public FileTable? Above;  // the next file's changes to it

        // A dropped table has none of these, and is never read.
        public readonly Keys Keys = null!, Removed = null!;
        public readonly Slot Values = null!;

        public FileTable(Cursor cursor)
        {
            Name = cursor.Text();
            Mode = (Mode)cursor.Number((int)Mode.Dropped);
            if (Mode == Mode.Dropped) return;
            IsSingle = cursor.Number(1) == 1;
            Languages = new string[cursor.Count()];
            for (int i = 0; i < Languages.Length; i++) Languages[i] = cursor.Text();
            Total = cursor.Number();
            Keys = new Keys(cursor, this);
            Values = new Slot(cursor.Block(), Keys.Count, 1);
            Removed = new Keys(cursor, this);
            if (cursor.IsAtEnd) return;
            Indexes = new Keys[cursor.Count()];
            for (int i = 0; i < Indexes.Length; i++)
            {
                var block = cursor.Block();
                Indexes[i] = new Keys(block, this, block.Text());
            }
            Plurals = new Plural[cursor.Count()];
            for (int i = 0; i < Plurals.Length; i++) Plurals[i] = new Plural(cursor);
        }
    }
}
