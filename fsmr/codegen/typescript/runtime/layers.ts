// Finds a table's rows among the files that have some of them.

import { type Column, type Entry, type File, Kind, type Slot } from "./file.js";
import { compareKeys, encodeText, ranked, SortedKeys, type SortKey } from "./keys.js";
import type { IndexType, Read, Shape, TableType } from "./types.js";
import { type Binder, partsOf } from "./values.js";

/** One file's rows of a table. */
export class Layer {
  readonly file: File;
  readonly entry: Entry;
  readonly keys: SortedKeys;
  readonly removed: SortedKeys;
  readonly indexes = new Map<IndexType, readonly [keys: SortedKeys, rows: Column]>();
  readonly key: Read;
  readonly value: Read;
  private readonly kept = new Map<number, unknown>();

  constructor(binder: Binder, entry: Entry, { name, key, value, single = false, indexes = [] }: TableType) {
    const place = `the table "${name}"`;
    if (entry.single !== single) throw binder.mismatch(`${place} is ${single ? "no longer" : "now"} single`);
    this.file = binder.file;
    this.entry = entry;
    const slots = checkedKey(binder, entry.key, key, `the key of ${place}`);
    this.keys = sortedKeys(binder, slots, entry.rows);
    this.removed = sortedKeys(binder, checkedKey(binder, entry.removedKey, key, `the key of ${place}`), entry.removed);
    const parts = slots.map((slot) => binder.key(slot));
    this.key = parts.length === 1 ? parts[0]! : (index) => parts.map((part) => part(index));
    this.value = binder.reader(binder.check(entry.value, value, place));
    binder.bindStructs();
    for (const index of indexes) {
      const stored = entry.indexes.find(({ fields }) => fields === index.fields);
      if (!stored) throw binder.mismatch(`${place} has no index on ${index.fields}`);
      const own = checkedKey(binder, stored.key, index.key, `the index of ${place} on ${index.fields}`);
      this.indexes.set(index, [sortedKeys(binder, own, stored.count), stored.rows]);
    }
  }

  /** As `value`, but it is kept, and with it the fields that have been read. */
  row(index: number): unknown {
    const row = this.kept.get(index) ?? this.value(index);
    if (!(row instanceof Uint8Array)) this.kept.set(index, row); // which the game may write to
    return row;
  }
}

function checkedKey(binder: Binder, slots: Entry["key"], shapes: readonly Shape[], place: string): Slot[] {
  if (slots.length !== shapes.length) throw binder.mismatch(`${place} has another number of parts`);
  return shapes.map((shape, at) => binder.check(slots[at], shape, place));
}

function sortedKeys(binder: Binder, slots: readonly Slot[], count: number): SortedKeys {
  const { file } = binder;
  const first = slots[0]!;
  if (first.kind === Kind.Any) {
    const read = binder.reader(first);
    return new SortedKeys(count, (index) => {
      const key = ranked(partsOf(read(index)));
      if (!key) throw file.damaged("a key is malformed");
      return key;
    });
  }
  const parts = slots.map((slot) => {
    if (slot.kind === Kind.Enum) return binder.member(slot, (name) => encodeText(name)!);
    if (slot.kind > Kind.Uint64) return (index: number) => file.string(slot.cells.number(index));
    return binder.reader(slot) as Read<number | bigint>;
  });
  const isRun = slots.length === 1 && first.kind <= Kind.Int && first.cells.width === 0 && first.cells.step === 1;
  return new SortedKeys(count, (index) => parts.map((part) => part(index)), isRun ? first.cells.number(0) : undefined);
}

/** Of an index's key. Files may differ in what stands for None. */
function withoutFillers(key: SortKey): SortKey {
  return key.filter((_, at) => at === 0 || at % 2 === 1 || key[at - 1] !== 0);
}

export type Place = readonly [layer: Layer, index: number];

export class Layers {
  /** The newest first. */
  private readonly layers: readonly Layer[];

  constructor(layers: readonly Layer[]) {
    this.layers = layers;
  }

  /** Among the layers from `depth` down. */
  find(key: SortKey, depth = 0): Place | undefined {
    for (let layer; (layer = this.layers[depth++]); ) {
      const index = layer.keys.find(key);
      if (index !== undefined) return [layer, index];
      if (layer.removed.find(key) !== undefined) break;
    }
    return undefined;
  }

  /** An overlay cannot know how many of its rows are new. */
  count(depth = 0): number {
    const { file, entry, keys, removed } = this.layers[depth]!;
    if (!file.isOverlay || depth + 1 === this.layers.length) return entry.total;
    let count = this.count(depth + 1) + keys.count;
    for (const list of [keys, removed]) {
      for (let index = 0; index < list.count; index++) if (this.find(list.at(index), depth + 1)) count--;
    }
    return Math.max(count, 0);
  }

  /** From the first key that starts with `low`, or would, to the last that starts with `high`. */
  *between(low: SortKey = [], high: SortKey = []): IterableIterator<Place> {
    const newest = this.layers[0]!;
    if (this.layers.length === 1) {
      for (let [index, end] = newest.keys.span(low, high); index < end; index++) yield [newest, index];
      return;
    }
    let cursors = this.layers.flatMap((layer) =>
      [layer.keys, layer.removed].flatMap((list) => {
        const [index, end] = list.span(low, high);
        return index < end ? [{ layer, list, index, end, key: list.at(index) }] : [];
      }),
    );
    while (cursors.length > 0) {
      // Among equal keys, the newest layer's comes first.
      const { layer, list, index, key } = cursors.reduce((least, each) =>
        compareKeys(each.key, least.key) < 0 ? each : least,
      );
      if (list === layer.keys) yield [layer, index];
      for (const cursor of cursors) {
        const isPassed = cursor.list === list || compareKeys(cursor.key, key) === 0;
        if (isPassed && ++cursor.index < cursor.end) cursor.key = cursor.list.at(cursor.index);
      }
      cursors = cursors.filter((cursor) => cursor.index < cursor.end);
    }
  }

  floor(key: SortKey): Place | undefined {
    const last = this.layers.flatMap((layer): Place[] => {
      let index = layer.keys.span([], key)[1] - 1;
      while (index >= 0 && !this.counts(layer, index)) index--;
      return index < 0 ? [] : [[layer, index]];
    });
    return last.sort(([one, left], [other, right]) => compareKeys(one.keys.at(left), other.keys.at(right))).pop();
  }

  /** Those whose keys in an index start so. */
  indexed(index: IndexType, prefix: SortKey): Place[] {
    const found: { place: Place; order: SortKey }[] = [];
    const isLayered = this.layers.length > 1;
    for (const layer of this.layers) {
      const [keys, rows] = layer.indexes.get(index)!;
      for (let [entry, end] = keys.span(prefix, prefix); entry < end; entry++) {
        const row = rows.number(entry);
        if (row < 0 || row >= layer.keys.count) throw layer.file.damaged("an index names a row that is missing");
        if (!this.counts(layer, row)) continue;
        const order = isLayered ? [...withoutFillers(keys.at(entry)), ...layer.keys.at(row)] : prefix;
        found.push({ place: [layer, row], order });
      }
    }
    if (isLayered) found.sort((left, right) => compareKeys(left.order, right.order));
    return found.map(({ place }) => place);
  }

  /** A patch lists them all, and an overlay those that it adds. */
  languages(): readonly string[] {
    return this.layers.reduceRight<readonly string[]>(
      (beneath, { file, entry }) => (file.isOverlay ? [...beneath, ...entry.languages] : entry.languages),
      [],
    );
  }

  /** What a plural's key ends in for this count. */
  suffix(language: string, count: number): string {
    for (const { entry } of Number.isInteger(count) ? this.layers : []) {
      for (const plural of entry.plurals) {
        if (plural.language !== language) continue;
        const passes = plural.tests.every(({ modulus, low, high, within }) => {
          const value = Math.abs(modulus ? count % modulus : count);
          return (low <= value && value <= high) === within;
        });
        if (passes) return plural.suffix;
      }
    }
    return ".other";
  }

  /** Whether no newer file has replaced or removed this row. */
  private counts(layer: Layer, index: number): boolean {
    return layer === this.layers[0] || this.find(layer.keys.at(index))?.[0] === layer;
  }
}
