namespace GameData.Runtime
{
    using global::System;

    /// <summary>A form of a language, such as <c>.few</c>, and the counts that take it.</summary>
    internal sealed class Plural
    {
        public static readonly byte[] Other = global::System.Text.Encoding.UTF8.GetBytes(".other");

        public readonly ArraySegment<byte> Suffix;
        private readonly string _language;
        private readonly (ulong Modulus, ulong Low, ulong High, bool IsWithin)[] _tests;

        public Plural(Cursor cursor)
        {
            _language = cursor.Text();
            int size = cursor.Number();
            Suffix = new ArraySegment<byte>(cursor.File.Bytes, cursor.Take(size), size);
            _tests = new (ulong, ulong, ulong, bool)[cursor.Count()];
            for (int i = 0; i < _tests.Length; i++)
                _tests[i] = ((ulong)cursor.Number(), (ulong)cursor.Number(), (ulong)cursor.Number(), cursor.Number(1) == 1);
        }

        /// <summary>What the rules are asked about. A fraction passes none of them.</summary>
        public static ulong? Size(double count) =>
            count % 1 == 0 && Math.Abs(count) < ulong.MaxValue ? (ulong)Math.Abs(count) : (ulong?)null;

        public static ulong? Size(long count) => unchecked((ulong)(count < 0 ? -count : count));

        public bool Fits(string language, ulong size)
        {
            if (language != _language) return false;
            foreach (var (modulus, low, high, isWithin) in _tests)
            {
                ulong value = modulus == 0 ? size : size % modulus;
                if ((low <= value && value <= high) != isWithin) return false;
            }
            return true;
        }
    }
}
