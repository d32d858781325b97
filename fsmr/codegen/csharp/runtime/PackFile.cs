namespace GameData.Runtime
{
    using global::System;
    using global::System.Buffers.Binary;
    using global::System.Runtime.CompilerServices;
    using global::System.Text;
    using global::System.Threading;

    /// <summary>One pack, patch or overlay: its bytes, its directory and its pool of strings.</summary>
    internal sealed class PackFile
    {
        private const int Version = 1, SmallestSize = 64, IdSize = 16;
        private const int VersionAt = 8, SizeAt = 12, ChecksumAt = 16, DirectoryAt = 20, IdAt = 24, BaseAt = 40;
        private const ulong Magic = 0x4B43_4150_524D_5346;  // FSMRPACK
        private const int CellsPerByte = 64, StringsPerPage = 256;

        // MethodImplOptions.AggressiveOptimization, which netstandard2.1 has no name for.
        private const MethodImplOptions OptimizeAtOnce = (MethodImplOptions)512;

        public readonly Pack Pack;
        public readonly string Name;
        public readonly byte[] Bytes;
        public readonly Definition[] Definitions;
        public readonly FileTable[] Tables;
        public readonly bool IsOverlay;

        private readonly int _strings;
        private readonly Column _starts;
        private readonly string?[]?[] _decoded;
        private long _cells;

        /// <summary>
        /// Checks the file, and reads its directory. <c>previous</c> is the file that it is laid over.
        /// </summary>
        public PackFile(Pack pack, string name, byte[] bytes, PackFile? previous)
        {
            Pack = pack;
            Name = name;
            Bytes = bytes;
            CheckHeader();

            var directory = new Cursor(this, UInt32At(DirectoryAt), bytes.Length).Block();
            _strings = directory.Number();
            _starts = new Column(directory, _strings + 1L);
            _decoded = new string?[]?[_strings / StringsPerPage + 1];
            Definitions = new Definition[directory.Count()];
            for (int i = 0; i < Definitions.Length; i++) Definitions[i] = new Definition();
            foreach (var definition in Definitions) definition.Read(directory.Block());
            Tables = new FileTable[directory.Count()];
            for (int i = 0; i < Tables.Length; i++) Tables[i] = new FileTable(directory.Block());
            IsOverlay = previous != null && (BaseIs(byte.MaxValue) || (BaseIs(0) && HasOnlyStrings()));
            if (previous != null && !IsOverlay) CheckBase(previous);
            if (previous == null && !BaseIs(0))
                throw new PackException(Name + " is a patch or an overlay: give its pack first");
        }

        public string Id => BitConverter.ToString(Bytes, IdAt, IdSize).Replace("-", "").ToLowerInvariant();

        public PackException Damaged(string reason) => new PackException(Name + " is damaged: " + reason);

        /// <summary>
        /// Constant columns take no room, so without this limit a tiny file could claim endless rows.
        /// </summary>
        public void CountCells(long count)
        {
            _cells += count;
            if (_cells > (long)CellsPerByte * Bytes.Length) throw Damaged("it claims more values than it can hold");
        }

        /// <summary>The cell as an index into something of <c>count</c> items.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int Index(ulong cell, long count) =>
            cell < (ulong)count ? (int)cell : throw Damaged("a value points at nothing");

        public ArraySegment<byte> Pooled(ulong cell)
        {
            int index = Index(cell, _strings);
            int end = Index(_starts[index + 1], Bytes.Length + 1L);
            int start = Index(_starts[index], end + 1L);
            return new ArraySegment<byte>(Bytes, start, end - start);
        }

        /// <summary>Each string is decoded once, so that reading a name in every frame makes no garbage.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public string Text(ulong cell)
        {
            uint index = (uint)Index(cell, _strings);
            return _decoded[index / StringsPerPage]?[index % StringsPerPage] ?? Decode(index);
        }

        private string Decode(uint index)
        {
            // Threads may race here. The worst outcome is that a string is decoded again.
            var page = _decoded[index / StringsPerPage];
            if (page == null) Volatile.Write(ref _decoded[index / StringsPerPage], page = new string?[StringsPerPage]);
            string text = Encoding.UTF8.GetString(Pooled(index).AsSpan());
            Volatile.Write(ref page[index % StringsPerPage], text);
            return text;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static ulong UInt64At(byte[] bytes, int at) =>
            BinaryPrimitives.ReadUInt64LittleEndian(new ReadOnlySpan<byte>(bytes, at, 8));

        private long UInt32At(int at) => (long)(UInt64At(Bytes, at) & uint.MaxValue);

        private void CheckHeader()
        {
            if (Bytes.Length < 8 || UInt64At(Bytes, 0) != Magic) throw new PackException(Name + " is not a pack");
            if (Bytes.Length < SmallestSize) throw Damaged("it is cut short");
            if (UInt32At(VersionAt) != Version) throw OtherVersion();
            if (UInt32At(SizeAt) != Bytes.Length) throw OtherSize();
            if (UInt32At(ChecksumAt) != Crc32(Bytes, DirectoryAt)) throw Damaged("its checksum is wrong");
        }

        private PackException OtherVersion() => new PackException(
            $"{Name} has version {UInt32At(VersionAt)} of the pack format, and this code reads version {Version}");

        private PackException OtherSize() =>
            Damaged($"it has {Bytes.Length} bytes, and should have {UInt32At(SizeAt)}");

        private bool BaseIs(byte each)
        {
            for (int i = 0; i < IdSize; i++)
            {
                if (Bytes[BaseAt + i] != each) return false;
            }
            return true;
        }

        private bool HasOnlyStrings() => Tables.Length > 0 && Array.TrueForAll(Tables, each => each.Languages.Length > 0);

        private void CheckBase(PackFile previous)
        {
            if (BaseIs(0)) throw new PackException(Name + " is a whole pack, not a patch or an overlay");
            if (previous.IsOverlay)
                throw new PackException(Name + " is a patch: give it before the overlay " + previous.Name);
            if (!Bytes.AsSpan(BaseAt, IdSize).SequenceEqual(previous.Bytes.AsSpan(IdAt, IdSize)))
                throw new PackException(Name + " is a patch for another base than " + previous.Name);
        }

        /// <summary>
        /// zlib's checksum. Its polynomial divides x^300 + x^155 + x^117 + x^89 + 1, also where x stands for a word. So
        /// each word can be folded into four later ones, and only the last 300 need dividing.
        /// </summary>
        [MethodImpl(OptimizeAtOnce)]  // it runs once, so it cannot wait for the JIT's second tier
        private static uint Crc32(byte[] bytes, int at)
        {
            int words = (bytes.Length - at) / 8;
            var folded = new ulong[512];  // the latest words
            folded[-300 & 511] = uint.MaxValue;
            ulong crc = 0;
            for (int i = 0; i < words; i++, at += 8)
            {
                ulong word = UInt64At(bytes, at)
                    ^ folded[(i - 145) & 511] ^ folded[(i - 183) & 511] ^ folded[(i - 211) & 511] ^ folded[(i - 300) & 511];
                if (i >= words - 300) (crc, word) = (Divide(crc ^ word, 64), 0);
                folded[i & 511] = word;
            }
            for (; at < bytes.Length; at++) crc = Divide(crc ^ bytes[at], 8);
            return ~(uint)crc;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private static ulong Divide(ulong rest, int bits)
        {
            for (; bits > 0; bits--) rest = (rest >> 1) ^ ((rest & 1) * 0xEDB88320);
            return rest;
        }
    }
}
