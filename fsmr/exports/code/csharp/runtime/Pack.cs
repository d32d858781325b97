namespace GameData.Runtime
{
    using global::System;
    using global::System.Collections.Generic;
    using global::System.IO;

    /// <summary>A pack with its patches. Once it is open, only its language changes.</summary>
    internal sealed class Pack
    {
        public readonly Rows[] Tables;  // in the generated code's order
        public readonly List<string> Languages = new List<string>();
        public readonly PackFile Newest;
        private volatile string _language;

        private Pack(string[] names, byte[][] contents)
        {
            var files = new PackFile[names.Length];
            for (int i = 0; i < files.Length; i++)
                files[i] = new PackFile(this, names[i], contents[i], i == 0 ? null : files[i - 1]);
            Newest = files[files.Length - 1];

            var layers = Layers(files);
            var matcher = new Matcher(Schema.Types());
            var expected = Schema.Tables();
            Tables = new Rows[expected.Length];
            for (int i = 0; i < expected.Length; i++)
            {
                if (!layers.TryGetValue(expected[i].Name, out var found))
                    throw Matcher.Mismatch(Newest, "it lacks the table \"" + expected[i].Name + "\"");
                for (int layer = 0; layer < found.Count; layer++) matcher.Match(found[layer], expected[i]);
                Tables[i] = new Rows(found);
                foreach (string language in Tables[i].Languages)
                {
                    if (!Languages.Contains(language)) Languages.Add(language);
                }
            }
            _language = Languages.Count > 0 ? Languages[0] : "";
        }

        public string Language
        {
            get => _language;
            set => _language = Languages.Contains(value) ? value : throw new ArgumentException(
                $"The pack has no language \"{value}\". It has: {string.Join(", ", Languages)}", nameof(value));
        }

        public static Pack Open(string path, string[] patches)
        {
            var names = new string[patches.Length + 1];
            var contents = new byte[names.Length][];
            for (int i = 0; i < names.Length; i++) contents[i] = File.ReadAllBytes(names[i] = i == 0 ? path : patches[i - 1]);
            return new Pack(names, contents);
        }

        public static Pack FromBytes(byte[] bytes, byte[][] patches)
        {
            var names = new string[patches.Length + 1];
            var contents = new byte[names.Length][];
            for (int i = 0; i < names.Length; i++)
            {
                names[i] = i == 0 ? "the pack" : "patch " + i;
                contents[i] = (i == 0 ? bytes : patches[i - 1]) ?? throw new ArgumentNullException(i == 0 ? nameof(bytes) : nameof(patches));
            }
            return new Pack(names, contents);
        }

        /// <summary>For each table, what the files that count for it hold, oldest first.</summary>
        private static Dictionary<string, List<FileTable>> Layers(PackFile[] files)
        {
            var layers = new Dictionary<string, List<FileTable>>();
            foreach (var file in files)
            {
                foreach (var table in file.Tables)
                {
                    if (table.Mode == Mode.Whole) layers[table.Name] = new List<FileTable> { table };
                    else if (table.Mode == Mode.Dropped) layers.Remove(table.Name);
                    else if (layers.TryGetValue(table.Name, out var beneath)) beneath.Add(table);
                    else throw file.Damaged("it changes the table \"" + table.Name + "\", which is not there");
                }
            }
            return layers;
        }
    }

    /// <summary>Rows that follow each other both in one file and in the patched table.</summary>
    internal sealed class Run
    {
        public readonly FileTable Table;
        public readonly int Start, End;

        public Run(FileTable table, int start, int end)
        {
            Table = table;
            Start = start;
            End = end;
        }
    }

    /// <summary>A table's rows in key order. Patches cut it into runs, so they cost only as much as they change.</summary>
    internal sealed class Rows
    {
        public readonly string Name;
        public readonly string[] Languages;
        public readonly int Count;
        public readonly Run[] Runs;  // none is empty

        public Rows(List<FileTable> layers)
        {
            var runs = new List<Run>();
            Append(runs, layers[0], 0, layers[0].Keys.Count);
            for (int i = 1; i < layers.Count; i++) runs = Merge(Merge(runs, layers[i].Removed, null), layers[i].Keys, layers[i]);
            Runs = runs.ToArray();

            var newest = layers[layers.Count - 1];
            Name = newest.Name;
            Languages = newest.Languages;
            Count = newest.Total;
            long count = 0;
            foreach (var run in Runs) count += run.End - run.Start;
            if (count != Count || (newest.IsSingle && count != 1))
                throw newest.Values.File.Damaged("the table \"" + Name + "\" has a wrong number of rows");
        }

        public Cell Single => new Cell(Runs[0].Table.Values, Runs[0].Start);

        /// <summary>The row's value, or a missing cell.</summary>
        public Cell Find(in Key key)
        {
            if (Runs.Length == 0) return default;
            int low = 0, high = Runs.Length - 1;
            while (low < high)
            {
                int middle = low + (high - low) / 2;
                if (Runs[middle].Table.Keys.Compare(Runs[middle].End - 1, key) < 0) low = middle + 1;
                else high = middle;
            }
            var run = Runs[low];
            int row = run.Table.Keys.Search(key, run.Start, run.End);
            return row < 0 ? default : new Cell(run.Table.Values, row);
        }

        public string NoRow(in Key key) => $"The table \"{Name}\" has no row {key}";

        /// <summary>Takes these keys out of the runs, and puts the rows of <c>source</c>, if any, in their place.</summary>
        private static List<Run> Merge(List<Run> runs, Keys keys, FileTable? source)
        {
            var merged = new List<Run>();
            int next = 0;
            foreach (var run in runs)
            {
                int start = run.Start;
                for (; next < keys.Count && start < run.End; next++)
                {
                    var key = keys.At(next);
                    if (run.Table.Keys.Compare(run.End - 1, key) < 0) break;
                    int found = run.Table.Keys.Search(key, start, run.End);
                    Append(merged, run.Table, start, found < 0 ? ~found : found);
                    start = found < 0 ? ~found : found + 1;
                    if (source != null) Append(merged, source, next, next + 1);
                }
                Append(merged, run.Table, start, run.End);
            }
            if (source != null) Append(merged, source, next, keys.Count);
            return merged;
        }

        private static void Append(List<Run> runs, FileTable table, int start, int end)
        {
            if (start == end) return;
            var last = runs.Count > 0 ? runs[runs.Count - 1] : null;
            if (last != null && last.Table == table && last.End == start) runs[runs.Count - 1] = new Run(table, last.Start, end);
            else runs.Add(new Run(table, start, end));
        }
    }
}
