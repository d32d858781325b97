namespace GameData.Runtime
{
    using global::System;
    using global::System.Collections;
    using global::System.Collections.Generic;
    using global::System.Globalization;
    using global::System.Linq;
    using global::System.Runtime.CompilerServices;

    internal interface IRow
    {
        (string Name, object? Value)[]? Fields { get; }  // null if it is `default`
    }

    internal interface IMap
    {
        IEnumerable<(object? Key, object? Value)> Pairs { get; }
    }

    /// <summary>Values as text for a log or a debugger.</summary>
    internal static class Display
    {
        public static string Of(object? value, int depth = 6)
        {
            string Inner(object? item) => Of(item, depth - 1);
            string Listed(string open, IEnumerable<string> items, string close) =>
                open + (depth > 0 ? string.Join(", ", items) : "...") + close;

            return value switch
            {
                null => "null",
                string text => "\"" + text + "\"",
                bool truth => truth ? "true" : "false",
                ReadOnlyMemory<byte> bytes => "0x" + BitConverter.ToString(bytes.ToArray()).Replace("-", ""),
                Enum member => member.ToString().Replace(", ", " | "),
                AnyValue any => Of(Content(any), depth),
                IRow { Fields: { Length: > 0 } fields } => Listed(
                    value.GetType().Name + " { ", fields.Select(each => each.Name + " = " + Inner(each.Value)), " }"),
                IRow row => row.Fields == null ? "default(" + row.GetType().Name + ")" : row.GetType().Name,
                IMap map => Of(map.Pairs, depth),
                IEnumerable<(object? Key, object? Value)> pairs =>
                    Listed("{", pairs.Select(each => Inner(each.Key) + ": " + Inner(each.Value)), "}"),
                IEnumerable items => Listed("[", items.Cast<object?>().Select(Inner), "]"),
                ITuple key => Listed("(", Enumerable.Range(0, key.Length).Select(at => Inner(key[at])), ")"),
                _ => Convert.ToString(value, CultureInfo.InvariantCulture) ?? "",
            };
        }

        private static object? Content(AnyValue value) => value.Kind switch
        {
            AnyKind.Null => null,
            AnyKind.Bool => value.AsBool,
            AnyKind.Int => value.AsInt64,
            AnyKind.UInt => value.AsUInt64,
            AnyKind.Float => value.AsDouble,
            AnyKind.Text => value.AsString,
            AnyKind.List => value.Items,
            AnyKind.Map => value.Entries.Select(each => ((object?)each.Key, (object?)each.Value)),
            _ => (object)value.AsBytes,
        };
    }
}
