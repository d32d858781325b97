// A table, as a game sees it.

import { Kind, PackError } from "./file.js";
import { encodeText, isInteger, isNumber, ranked, type SortKey } from "./keys.js";
import type { Layers, Place } from "./layers.js";
import type { EnumKeys } from "./members.js";
import type { IndexType, Shape, TableType } from "./types.js";
import { partsOf } from "./values.js";

/** A key of one part is that part. Any other is an array. */
export type KeyOf<Parts> = Parts extends readonly [infer Only] ? Only : Parts;

/** A read-only table. Looping over it gives its rows, in the order of their keys. */
export interface Table<Parts extends readonly unknown[], Value> extends Iterable<Value> {
  readonly size: number;
  get(...key: Parts): Value | undefined;
  has(...key: Parts): boolean;
  keys(): IterableIterator<KeyOf<Parts>>;
  values(): IterableIterator<Value>;
  entries(): IterableIterator<[KeyOf<Parts>, Value]>;
  /** The rows whose keys start with these parts. */
  withPrefix(...parts: { [At in keyof Parts]?: Parts[At] }): readonly Value[];
  /** The rows from one key to another, with both. */
  between(low: KeyOf<Parts>, high: KeyOf<Parts>): readonly Value[];
  /** The last row at or below a key. */
  floor(...key: Parts): Value | undefined;
}

/** What a table with languages has besides. */
export interface Translator {
  /**
   * The string in the current language, or else in the first. A count chooses the form of a plural.
   * @throws {PackError} if there is none
   */
  translate(key: string, count?: number): string;
}

/** Values by keys of any number of parts. */
class Trie {
  value: unknown;
  private next: Map<unknown, Trie> | undefined;

  get(key: readonly unknown[]): unknown {
    let node: Trie | undefined = this;
    for (let at = 0; node && at < key.length; at++) node = node.next?.get(key[at]);
    return node?.value;
  }

  set(key: readonly unknown[], value: unknown): void {
    let node: Trie = this;
    for (const part of key) {
      const next = (node.next ??= new Map<unknown, Trie>());
      next.set(part, (node = next.get(part) ?? new Trie()));
    }
    node.value = value;
  }
}

/** That a table remembers. */
const mostMisses = 4096;

export class LayeredTable implements Table<unknown[], unknown>, Translator {
  readonly layers: Layers;
  private readonly type: TableType;
  private readonly language: () => string;
  private readonly firstLanguage: string;
  /** For each enum in its key or indexes, the members' names. */
  private readonly names = new Map<string, ReadonlyMap<unknown, string>>();
  private counted: number | undefined;
  // What `get` has searched for, so that a second lookup is one in a Map.
  private readonly byOnePart = new Map<unknown, unknown>();
  private readonly byParts = new Trie();
  private misses = new Trie();
  private missCount = 0;

  constructor(type: TableType, layers: Layers, keys: EnumKeys, language: () => string) {
    this.type = type;
    this.layers = layers;
    this.language = language;
    this.firstLanguage = layers.languages()[0] ?? "";
    for (const { name } of [type, ...(type.indexes ?? [])].flatMap(({ key }) => key)) {
      if (name) this.names.set(name, new Map(Array.from(keys.get(name)!, ([member, value]) => [value, member])));
    }
    for (const index of type.indexes ?? []) {
      Object.assign(this, { [index.method]: (...values: unknown[]) => this.indexed(index, values) });
    }
  }

  get size(): number {
    return (this.counted ??= this.layers.count());
  }

  get(...key: unknown[]): unknown {
    const row = key.length === 1 ? this.byOnePart.get(key[0]) : this.byParts.get(key);
    return row === undefined ? this.search(key) : row;
  }

  has(...key: unknown[]): boolean {
    return this.get(...key) !== undefined;
  }

  /** As `get`, but an enum among the parts is its name. */
  row(parts: readonly unknown[]): unknown {
    const isWhole = parts.every((part) => typeof part !== "number" || isInteger(part));
    const key = isWhole && this.sortKey(this.type.key, parts);
    return key ? rowAt(this.layers.find(key)) : undefined;
  }

  // A loop keeps no rows, so that one over a large table leaves only garbage.

  *keys(): IterableIterator<unknown[]> {
    for (const [layer, index] of this.layers.between()) yield layer.key(index) as unknown[];
  }

  *values(): IterableIterator<unknown> {
    for (const [layer, index] of this.layers.between()) yield layer.value(index);
  }

  *entries(): IterableIterator<[unknown[], unknown]> {
    for (const [layer, index] of this.layers.between()) yield [layer.key(index) as unknown[], layer.value(index)];
  }

  [Symbol.iterator](): IterableIterator<unknown> {
    return this.values();
  }

  withPrefix(...parts: unknown[]): unknown[] {
    return this.between(parts, parts);
  }

  between(low: unknown, high: unknown): unknown[] {
    const [first, last] = [low, high].map((key) => this.given(this.type.key, partsOf(key)));
    return first && last ? Array.from(this.layers.between(first, last), rowAt) : [];
  }

  floor(...parts: unknown[]): unknown {
    const key = this.given(this.type.key, parts);
    return key && rowAt(this.layers.floor(key));
  }

  translate(key: string, count?: number): string {
    const text = this.text(key, count);
    if (text === undefined) throw new PackError(`the table "${this.type.name}" has no string "${key}"`);
    return text as string;
  }

  text(key: string, count?: number): unknown {
    return this.textIn(this.language(), key, count) ?? this.textIn(this.firstLanguage, key, count);
  }

  private textIn(language: string, key: string, count: number | undefined): unknown {
    if (count === undefined) return this.get(language, key);
    const form = this.get(language, key + this.layers.suffix(language, count));
    return form ?? this.get(language, `${key}.other`) ?? this.get(language, key);
  }

  private search(key: unknown[]): unknown {
    if (this.misses.get(key)) return undefined;
    const row = this.row(this.named(this.type.key, key));
    if (row instanceof Uint8Array || key.some((part) => typeof part === "object")) return row; // bytes can change
    if (row === undefined) {
      if (++this.missCount % mostMisses === 0) this.misses = new Trie();
      this.misses.set(key, true);
    } else if (key.length === 1) {
      this.byOnePart.set(key[0], row);
    } else {
      this.byParts.set(key, row);
    }
    return row;
  }

  private indexed(index: IndexType, values: unknown[]): unknown[] {
    while (values.length > 1 && values[values.length - 1] === undefined) values.pop();
    if (values.length === 0 || values.some((value) => value === null || value === undefined)) {
      throw new Error(`${index.method} does not search by null or undefined: leave that field out`);
    }
    // A 1 says that the row has a value for the next field.
    const parts = values.flatMap((value) => [1, typeof value === "boolean" ? Number(value) : value]).slice(1);
    const prefix = this.given(index.key, parts);
    return prefix ? this.layers.indexed(index, prefix).map(rowAt) : [];
  }

  private given(shapes: readonly Shape[], parts: readonly unknown[]): SortKey | undefined {
    return this.sortKey(shapes, this.named(shapes, parts));
  }

  private named(shapes: readonly Shape[], parts: readonly unknown[]): unknown[] {
    return parts.map((part, at) => (shapes[at]?.name ? this.names.get(shapes[at]!.name!)!.get(part) : part));
  }

  /** The start of a key of these shapes, or undefined if none could start so. */
  private sortKey(shapes: readonly Shape[], parts: readonly unknown[]): SortKey | undefined {
    if (shapes[0]!.kind === Kind.Any) return ranked(parts, isNumber);
    if (parts.length > shapes.length) return undefined;
    const key = parts.map((part, at) => {
      const { kind } = shapes[at]!;
      if (kind === Kind.Bytes) return part instanceof Uint8Array ? part : undefined;
      if (kind > Kind.Uint64) return encodeText(part);
      return isNumber(part) ? part : undefined;
    });
    return key.includes(undefined) ? undefined : (key as SortKey);
  }
}

function rowAt(place: Place | undefined): unknown {
  return place?.[0].row(place[1]);
}
