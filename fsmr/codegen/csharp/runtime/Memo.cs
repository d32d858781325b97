namespace GameData.Runtime
{
    using global::System;
    using global::System.Buffers.Binary;
    using global::System.Runtime.CompilerServices;
    using global::System.Runtime.InteropServices;
    using global::System.Threading;

    /// <summary>
    /// A hash table of the places where searches have found keys. It fills as it is used, so that no lookup waits
    /// for an index to be built. Threads may race here: the worst outcome is that a key is searched for again.
    /// </summary>
    internal sealed class Memo
    {
        private const int PlaceBits = 31, MostBits = 24, Probes = 32;
        private const ulong Golden = 0x9E37_79B9_7F4A_7C15;

        private readonly ulong[] _entries;  // each is a tag above a place, or 0
        private readonly ulong _factor;
        private readonly int _shift;

        /// <summary>
        /// <c>spread</c> is how far apart the keys lie, if they are ints. Close ones each get an entry of their own.
        /// </summary>
        public Memo(int keys, ulong spread = ulong.MaxValue)
        {
            bool areClose = spread < 4UL * (ulong)keys;
            long size = areClose ? (long)spread + 1 : 2L * keys;
            int bits = 1;
            while (bits < MostBits && 1 << bits < size) bits++;
            _entries = new ulong[(1 << bits) + Probes];
            _shift = 64 - bits;
            _factor = areClose ? 1UL << _shift : Golden;
        }

        /// <summary>Of a key that is its own tag, so that the place needs no check.</summary>
        public static ulong ExactTag(uint key) => 1UL << 32 | key;

        /// <summary>Other keys may have the same, so check the key at the place.</summary>
        public static ulong Tag(ulong hash) => hash >> 32 | 1;

        public static ulong Hash(ulong hash, ulong word) => unchecked((hash ^ hash >> 32 ^ word) * Golden);

        public static ulong Hash(ulong hash, string? text) => Hash(hash, MemoryMarshal.AsBytes(text.AsSpan()));

        public static ulong Hash(ulong hash, ReadOnlySpan<byte> bytes)
        {
            hash = Hash(hash, (ulong)bytes.Length);
            if (bytes.Length < 8)
            {
                ulong word = 0;
                foreach (byte each in bytes) word = word << 8 | each;
                return Hash(hash, word);
            }
            for (int at = 0; at < bytes.Length - 8; at += 8)
                hash = Hash(hash, BinaryPrimitives.ReadUInt64LittleEndian(bytes.Slice(at, 8)));
            return Hash(hash, BinaryPrimitives.ReadUInt64LittleEndian(bytes.Slice(bytes.Length - 8, 8)));
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public bool Recall(ulong tag, out int place)
        {
            ulong entry = EntryAt(Home(tag));
            if (entry >> PlaceBits != tag && (entry = EntryAt(Probe(tag))) >> PlaceBits != tag)
            {
                place = 0;
                return false;
            }
            place = (int)(entry & int.MaxValue);
            return true;
        }

        public void Remember(ulong tag, long place)
        {
            int at = Probe(tag);
            if (EntryAt(at) != 0 || place > int.MaxValue) return;
            if (IntPtr.Size == 8) _entries[at] = tag << PlaceBits | (ulong)place;
            else WriteWhole(at, tag << PlaceBits | (ulong)place);
        }

        private int Home(ulong tag) => (int)(unchecked(tag * _factor) >> _shift);

        private ulong EntryAt(int at) => IntPtr.Size == 8 ? _entries[at] : ReadWhole(at);

        // Only 32 bits need these. Their library would have to be loaded before the first row.
        private ulong ReadWhole(int at) => Volatile.Read(ref _entries[at]);

        private void WriteWhole(int at, ulong entry) => Volatile.Write(ref _entries[at], entry);

        /// <summary>Stops at the tag's entry, at an empty one, or after so many that a search is as good.</summary>
        private int Probe(ulong tag)
        {
            int at = Home(tag);
            for (int last = at + Probes; at < last && EntryAt(at) != 0 && EntryAt(at) >> PlaceBits != tag;) at++;
            return at;
        }
    }
}
