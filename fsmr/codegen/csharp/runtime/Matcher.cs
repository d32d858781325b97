namespace GameData.Runtime
{
    using global::System;
    using global::System.Collections.Generic;

    /// <summary>The type that the generated code expects in one place.</summary>
    internal sealed class Shape
    {
        public readonly Kind Kind;
        public readonly string Name, Target;
        public readonly bool IsOptional;
        public readonly Shape[] Parts;

        public Shape(Kind kind, string name = "", bool optional = false, string target = "", Shape[]? parts = null)
        {
            Kind = kind;
            Name = name;
            IsOptional = optional;
            Target = target;
            Parts = parts ?? Array.Empty<Shape>();
        }

        /// <summary>Most are plain, and this makes the generated code shorter, so that it is compiled sooner.</summary>
        public static implicit operator Shape(Kind kind) => new Shape(kind);

        public static Shape Of(Slot slot) => new Shape(
            slot.Kind, slot.IsDeclared ? slot.Definition.Name : "", slot.IsOptional, slot.Target,
            Array.ConvertAll(slot.Parts, Of));

        public override string ToString()
        {
            string text = Kind < Kind.Bool || Kind > Kind.Union
                ? "a newer kind of value"
                : Kind.ToString().ToLowerInvariant();
            if (Name != "") text += " " + Name;
            if (Parts.Length > 0) text += "<" + string.Join<Shape>(", ", Parts) + ">";
            return text + (IsOptional ? "?" : "") + (Target == "" ? "" : " (a key of " + Target + ")");
        }
    }

    /// <summary>A field, variant or index, which has a shape; or a name of an enum or flags, which has a value.</summary>
    internal sealed class Member
    {
        public readonly string Name;
        public readonly Shape? Shape;
        public readonly ulong Value;

        public Member(string name, Shape shape)
        {
            Name = name;
            Shape = shape;
        }

        public Member(string name, long value)
        {
            Name = name;
            Value = unchecked((ulong)value);
        }
    }

    internal sealed class ExpectedType
    {
        public readonly string Name;
        public readonly Member[] Members;
        public readonly ulong Unrecognized;

        public ExpectedType(string name, Member[] members, long unrecognized = -1)
        {
            Name = name;
            Members = members;
            Unrecognized = unchecked((ulong)unrecognized);
        }
    }

    internal sealed class ExpectedTable
    {
        public readonly string Name;
        public readonly Shape[] Key;
        public readonly Shape Value;
        public readonly bool IsSingle;
        public readonly Member[] Indexes;  // each has its fields for a name, and its key's parts as a tuple

        public ExpectedTable(string name, Shape[] key, Shape value, bool single = false, Member[]? indexes = null)
        {
            Indexes = indexes ?? Array.Empty<Member>();
            Name = name;
            Key = key;
            Value = value;
            IsSingle = single;
        }
    }

    /// <summary>Checks a file's types against the generated code's, by name, and ties the two together.</summary>
    internal sealed class Matcher
    {
        private readonly Dictionary<string, ExpectedType> _types = new Dictionary<string, ExpectedType>();

        public Matcher(ExpectedType[] types)
        {
            foreach (var type in types) _types.Add(type.Name, type);
        }

        public static PackException Mismatch(PackFile file, string reason) =>
            new PackException(file.Name + " does not fit this code: " + reason + ". Export the code and the pack together");

        public void Match(FileTable table, ExpectedTable expected)
        {
            var file = table.Values.File;
            string place = "the table \"" + table.Name + "\"";
            if (table.IsSingle != expected.IsSingle)
                throw Mismatch(file, place + (table.IsSingle ? " is single" : " is not single"));
            Match(table.Keys, expected.Key, place);
            Match(table.Removed, expected.Key, place);
            Match(table.Values, expected.Value, "a row of ", place);
            if (expected.Indexes.Length > 0) MatchIndexes(table, expected.Indexes, place);
        }

        private void MatchIndexes(FileTable table, Member[] expected, string place)
        {
            table.MatchedIndexes = new Keys[expected.Length];
            for (int i = 0; i < expected.Length; i++)
            {
                string index = "the index on " + expected[i].Name + " of " + place;
                foreach (var each in table.Indexes)
                {
                    if (each.Fields == expected[i].Name) table.MatchedIndexes[i] = each;
                }
                var found = table.MatchedIndexes[i] ?? throw Mismatch(table.Values.File, "it lacks " + index);
                Match(found, expected[i].Shape!.Parts, index);
            }
        }

        private void Match(Keys keys, Shape[] parts, string place)
        {
            if (keys.Slots.Length != parts.Length)
                throw Mismatch(keys.Table.Values.File, "the key of " + place + " has another number of parts");
            for (int i = 0; i < parts.Length; i++) Match(keys.Slots[i], parts[i], "the key of ", place);
        }

        private void Match(Slot slot, Shape shape, string owner, string name)
        {
            if (!Fits(slot, shape)) throw OtherShape(slot, shape, owner + name);
        }

        private static PackException OtherShape(Slot slot, Shape shape, string place) =>
            Mismatch(slot.File, $"{place} is {Shape.Of(slot)}, where the code has {shape}");

        private bool Fits(Slot slot, Shape shape)
        {
            if (slot.Kind != shape.Kind || slot.IsOptional != shape.IsOptional || slot.Parts.Length != shape.Parts.Length)
                return false;
            // A plain key becomes a reference when its table starts to ship.
            if (shape.Target != "" && slot.Target != shape.Target) return false;
            for (int i = 0; i < shape.Parts.Length; i++)
            {
                if (!Fits(slot.Parts[i], shape.Parts[i])) return false;
            }
            return !slot.IsDeclared || Fits(slot.File, slot.Definition, shape);
        }

        private bool Fits(PackFile file, Definition definition, Shape shape)
        {
            if (definition.Kind != shape.Kind) throw file.Damaged("a value has another kind than its type");
            if (definition.Name != shape.Name) return false;
            if (definition.IsMatched) return true;
            definition.IsMatched = true;  // first, as types can be recursive
            var positions = new Dictionary<string, int>();
            for (int i = 0; i < definition.Members.Length; i++) positions[definition.Members[i]] = i;
            if (definition.Kind == Kind.Struct) MatchFields(file, definition, positions);
            else MatchNames(file, definition, positions);
            return true;
        }

        private void MatchFields(PackFile file, Definition definition, Dictionary<string, int> positions)
        {
            var fields = _types[definition.Name].Members;
            string owner = definition.Name + ".";
            definition.Fields = new Slot[fields.Length];
            for (int i = 0; i < fields.Length; i++)
            {
                if (!positions.TryGetValue(fields[i].Name, out int position))
                    throw Mismatch(file, "it lacks the field " + owner + fields[i].Name);
                Match(definition.Fields[i] = definition.Slots[position], fields[i].Shape!, owner, fields[i].Name);
            }
        }

        private void MatchNames(PackFile file, Definition definition, Dictionary<string, int> positions)
        {
            var type = _types[definition.Name];
            definition.Unrecognized = type.Unrecognized;
            definition.Values = new ulong[definition.Members.Length];
            for (int i = 0; i < definition.Values.Length; i++) definition.Values[i] = type.Unrecognized;
            for (int i = 0; i < type.Members.Length; i++)
            {
                var member = type.Members[i];
                if (!positions.TryGetValue(member.Name, out int position)) continue;
                definition.Values[position] = member.Shape == null ? member.Value : (ulong)i;
                if (member.Shape == null) continue;
                var variant = file.Definitions[definition.Structs[position]];
                if (!Fits(file, variant, member.Shape))
                    throw Mismatch(
                        file, $"the variant {type.Name}.{member.Name} is {variant.Name}, where the code has {member.Shape.Name}");
            }
        }
    }
}
