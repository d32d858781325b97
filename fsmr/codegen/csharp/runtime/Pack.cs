namespace GameData.Runtime
{
    using global::System;
    using global::System.Collections.Generic;
    using global::System.IO;

    /// <summary>A pack with its patches and overlays. Once it is open, only its language changes.</summary>
    internal sealed class Pack
    {
        public readonly Rows[] Tables;  // in the generated code's order
        public readonly List<string> Languages = new List<string>();
        public readonly PackFile[] Files;  // oldest first
        private volatile string _language;

        private Pack(string[] names, byte[][] contents)
        {
            var files = Files = new PackFile[names.Length];
            for (int i = 0; i < files.Length; i++)
                files[i] = new PackFile(this, names[i], contents[i], i == 0 ? null : files[i - 1]);

            var layers = Layers(files);
            var matcher = new Matcher(Schema.Types());
            var expected = Schema.Tables();
            Tables = new Rows[expected.Length];
            for (int i = 0; i < expected.Length; i++)
            {
                if (!layers.TryGetValue(expected[i].Name, out var found))
                    throw Matcher.Mismatch(files[files.Length - 1], "it lacks the table \"" + expected[i].Name + "\"");
                for (int layer = 0; layer < found.Count; layer++) matcher.Match(found[layer], expected[i]);
                Tables[i] = new Rows(found);
                foreach (string language in Tables[i].Languages)
                {
                    if (!Languages.Contains(language)) Languages.Add(language);
                }
            }
            _language = Languages.Count > 0 ? Languages[0] : "";
        }

        public string Id => Array.FindLast(Files, file => !file.IsOverlay)!.Id;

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
            for (int i = 0; i < names.Length; i++)
            {
                names[i] = i == 0 ? path : patches[i - 1];
                contents[i] = File.ReadAllBytes(names[i]);
            }
            return new Pack(names, contents);
        }

        public static Pack FromBytes(byte[] bytes, byte[][] patches)
        {
            var names = new string[patches.Length + 1];
            var contents = new byte[names.Length][];
            for (int i = 0; i < names.Length; i++)
            {
                names[i] = i == 0 ? "the data" : "patch " + i;
                contents[i] = (i == 0 ? bytes : patches[i - 1])
                    ?? throw new ArgumentNullException(i == 0 ? nameof(bytes) : nameof(patches));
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
                    if (table.Mode == Mode.Dropped) layers.Remove(table.Name);
                    else if ((table.Mode == Mode.Changes || file.IsOverlay) && layers.TryGetValue(table.Name, out var beneath))
                        beneath.Add(table);
                    else if (table.Mode == Mode.Whole || file.IsOverlay) layers[table.Name] = new List<FileTable> { table };
                    else throw file.Damaged("it changes the table \"" + table.Name + "\", which is not there");
                }
            }
            return layers;
        }
    }
}
