// One file's header, directory and columns.

// Browsers and Node.js both have these. Declared here, they need neither one's type definitions.
declare const TextDecoder: new (
  label: string,
  options: { fatal: boolean; ignoreBOM: boolean },
) => { decode(bytes: Uint8Array): string };

/** A file is damaged or does not fit this code, or a reference has no row. */
export class PackError extends Error {
  override readonly name = "PackError";
}

export const Kind = {
  Bool: 1,
  Int32: 2,
  Int: 3,
  Int64: 4,
  Uint64: 5,
  Float32: 6,
  Float: 7,
  Str: 8,
  Date: 9,
  Bytes: 10,
  Any: 11,
  List: 12,
  Map: 13,
  Tuple: 14,
  Enum: 15,
  Flags: 16,
  Struct: 17,
  Union: 18,
} as const;
export type Kind = (typeof Kind)[keyof typeof Kind];

export const Mode = { Whole: 0, Changes: 1, Dropped: 2 } as const;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

const crcTable = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

function crc32(bytes: Uint8Array): number {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = crcTable[(crc ^ bytes[at]!) & 0xff]! ^ (crc >>> 8);
  return ~crc >>> 0;
}

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Column {
  private readonly view: DataView;
  readonly width: number;
  private readonly offset: number;
  readonly step: number;
  private readonly base: bigint;
  private readonly nearBase: number;

  constructor(view: DataView, width: number, offset: number, step: number, base: bigint) {
    this.view = view;
    this.width = width;
    this.offset = offset;
    this.step = step;
    this.base = base;
    this.nearBase = Number(base);
  }

  /** A cell as a signed number, which is exact for an `int` or an index. */
  number(index: number): number {
    if (this.width !== 64) return this.nearBase + this.step * index + this.bits(index);
    const at = this.offset + index * 8;
    return this.view.getInt32(at + 4, true) * 2 ** 32 + this.view.getUint32(at, true);
  }

  unsigned(index: number): bigint {
    if (this.width === 64) return this.view.getBigUint64(this.offset + index * 8, true);
    return BigInt.asUintN(64, this.base + BigInt(this.step * index + this.bits(index)));
  }

  private bits(index: number): number {
    const bit = index * this.width;
    const at = this.offset + Math.floor(bit / 8);
    const shift = bit & 7;
    const word = (this.view.getUint32(at, true) >>> shift) | ((this.view.getUint8(at + 4) << 24) << (8 - shift));
    return this.width === 32 ? word >>> 0 : word & ~(-1 << this.width);
  }
}

/** The values of one place, such as a field. */
export interface Slot {
  readonly kind: Kind;
  readonly target: string;
  readonly cells: Column;
  readonly present: Column | undefined;
  readonly inner: number;
  readonly parts: readonly Slot[];
  readonly definition: number;
}

export interface Definition {
  readonly kind: Kind;
  readonly name: string;
  members: readonly string[];
  records: number;
  fields: ReadonlyMap<string, Slot | undefined>;
  variants: readonly (readonly [name: string, definition: number])[];
}

/** Where one file's rows of a table are, in the order of some of their fields. */
export interface StoredIndex {
  readonly fields: string;
  readonly count: number;
  readonly key: readonly (Slot | undefined)[];
  readonly rows: Column;
}

/** A count takes this form of a string if it passes all of the tests. */
export interface Plural {
  readonly language: string;
  readonly suffix: string;
  readonly tests: readonly { modulus: number; low: number; high: number; within: boolean }[];
}

/** What one file has of a table. A slot is undefined if its kind is a later writer's. */
export interface Entry {
  readonly single: boolean;
  readonly languages: readonly string[];
  readonly total: number;
  readonly rows: number;
  readonly key: readonly (Slot | undefined)[];
  readonly value: Slot | undefined;
  readonly removed: number;
  readonly removedKey: readonly (Slot | undefined)[];
  readonly indexes: readonly StoredIndex[];
  readonly plurals: readonly Plural[];
}

export interface Change {
  readonly table: string;
  readonly mode: number;
  readonly entry: Entry | undefined;
}

export class File {
  readonly bytes: Uint8Array;
  readonly label: string;
  readonly view: DataView;
  readonly id: string;
  readonly base: string | undefined;
  readonly isOverlay: boolean;
  readonly definitions: readonly Definition[];
  readonly changes: readonly Change[];
  private readonly strings: number;
  private readonly starts: Column;
  private cellsLeft: number;

  constructor(bytes: Uint8Array, label: string, isFirst: boolean) {
    this.bytes = bytes;
    this.label = label;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.checkHeader();
    this.id = hex(bytes.subarray(24, 40));
    this.base = bytes.subarray(40, 56).some((byte) => byte !== 0) ? hex(bytes.subarray(40, 56)) : undefined;
    this.cellsLeft = 64 * bytes.length;
    const directory = new Block(this, this.view.getUint32(20, true), bytes.length).block();
    this.strings = directory.number();
    this.starts = directory.column(this.strings + 1);
    this.definitions = directory.several(() => directory.block().definition());
    this.changes = directory.several(() => directory.block().change());
    const hasOnlyStrings = this.changes.length > 0 && this.changes.every(({ entry }) => entry?.languages.length);
    this.isOverlay = !isFirst && (this.base ? this.base === "f".repeat(32) : hasOnlyStrings);
  }

  private checkHeader(): void {
    const { bytes, view, label } = this;
    if (!"FSMRPACK".startsWith(String.fromCharCode(...bytes.subarray(0, 8)))) {
      throw new PackError(`${label} is not a pack`);
    }
    if (bytes.length < 64) throw this.damaged("it is cut short");
    const [version, size] = [view.getUint32(8, true), view.getUint32(12, true)];
    if (version !== 1) {
      throw new PackError(`${label} is in version ${version} of the format, and this code reads version 1`);
    }
    if (size !== bytes.length) throw this.damaged(`it has ${bytes.length} bytes, and should have ${size}`);
    if (view.getUint32(16, true) !== crc32(bytes.subarray(20))) throw this.damaged("its checksum is wrong");
  }

  damaged(reason: string): PackError {
    return new PackError(`${this.label} is damaged: ${reason}`);
  }

  countCells(count: number): void {
    this.cellsLeft -= count;
    if (this.cellsLeft < 0) throw this.damaged("it claims more values than it can hold");
  }

  definition(position: number, kind: Kind): Definition {
    const found = this.definitions[position];
    if (found?.kind !== kind) throw this.damaged("a type's definition is missing");
    return found;
  }

  /** A view of the file's bytes, not a copy. */
  string(index: number): Uint8Array {
    if (index >= 0 && index < this.strings) {
      const start = this.starts.number(index);
      const end = this.starts.number(index + 1);
      if (start >= 0 && start <= end && end <= this.bytes.length) return this.bytes.subarray(start, end);
    }
    throw this.damaged("a string lies outside it");
  }

  decode(encoded: Uint8Array): string {
    try {
      return utf8.decode(encoded);
    } catch {
      throw this.damaged("it has text that is not UTF-8");
    }
  }
}

/** A part of the directory, read from its start. */
class Block {
  private readonly file: File;
  private at: number;
  private readonly end: number;

  constructor(file: File, at: number, end: number) {
    this.file = file;
    this.at = at;
    this.end = end;
  }

  private take(size: number): number {
    if (size > this.end - this.at) throw this.file.damaged("its directory is cut short");
    this.at += size;
    return this.at - size;
  }

  number(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.file.view.getUint8(this.take(1));
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80 && value < 2 ** 31) return value;
    }
    throw this.file.damaged("its directory has too large a number");
  }

  flag(): boolean {
    const value = this.number();
    if (value > 1) throw this.file.damaged("its directory has too large a number");
    return value === 1;
  }

  text(): string {
    const start = this.take(this.number());
    return this.file.decode(this.file.bytes.subarray(start, this.at));
  }

  several<T>(read: () => T): T[] {
    const length = this.number();
    if (length > this.end - this.at) throw this.file.damaged("its directory is cut short");
    return Array.from({ length }, read);
  }

  block(): Block {
    const start = this.take(this.number());
    return new Block(this.file, start, this.at);
  }

  column(count: number): Column {
    const [width, offset, step] = [this.number(), this.number(), this.number()];
    const base = this.file.view.getBigInt64(this.take(8), true);
    if ((width > 32 && width !== 64) || offset + Math.ceil((count * width) / 8) + 8 > this.file.bytes.length) {
      throw this.file.damaged("a column lies outside it");
    }
    this.file.countCells(count);
    return new Column(this.file.view, width, offset, step, base);
  }

  slot(count: number, depth = 1): Slot | undefined {
    if (depth > 100) throw this.file.damaged("its types nest too deeply");
    const block = this.block();
    const [kind, optional, target] = [block.number() as Kind, block.flag(), block.text()];
    if (kind < Kind.Bool || kind > Kind.Union) return undefined;
    const cells = block.column(kind === Kind.List || kind === Kind.Map ? count + 1 : count);
    const present = optional ? block.column(count) : undefined;
    const hasParts = kind === Kind.List || kind === Kind.Map || kind === Kind.Tuple;
    const inner = hasParts ? block.number() : 0;
    const parts = hasParts ? block.several(() => block.slot(inner, depth + 1)) : [];
    if (!parts.every((part): part is Slot => part !== undefined)) return undefined;
    return { kind, target, cells, present, inner, parts, definition: kind >= Kind.Enum ? block.number() : 0 };
  }

  definition(): Definition {
    const [kind, name] = [this.number() as Kind, this.text()];
    const found: Definition = { kind, name, members: [], records: 0, fields: new Map(), variants: [] };
    if (kind === Kind.Enum || kind === Kind.Flags) {
      found.members = this.several(() => this.text());
      if (kind === Kind.Flags && found.members.length > 64) throw this.file.damaged(`${name} has too many flags`);
    } else if (kind === Kind.Struct) {
      found.records = this.number();
      this.file.countCells(found.records);
      found.fields = new Map(this.several(() => [this.text(), this.slot(found.records)] as const));
    } else if (kind === Kind.Union) {
      this.text(); // its tag
      found.variants = this.several(() => [this.text(), this.number()] as const);
    }
    return found;
  }

  change(): Change {
    const [table, mode] = [this.text(), this.number()];
    if (mode > Mode.Dropped) throw this.file.damaged(`the table "${table}" has no known mode`);
    if (mode === Mode.Dropped) return { table, mode, entry: undefined };
    const single = this.flag();
    const languages = this.several(() => this.text());
    const [total, rows] = [this.number(), this.number()];
    const [key, value] = [this.several(() => this.slot(rows)), this.slot(rows)];
    const removed = this.number();
    const removedKey = this.several(() => this.slot(removed));
    const hasMore = this.at < this.end;
    const indexes = hasMore ? this.several(() => this.block().index()) : [];
    const plurals = hasMore ? this.several(() => this.plural()) : [];
    return { table, mode, entry: { single, languages, total, rows, key, value, removed, removedKey, indexes, plurals } };
  }

  private index(): StoredIndex {
    const [fields, count] = [this.text(), this.number()];
    return { fields, count, key: this.several(() => this.slot(count)), rows: this.column(count) };
  }

  private plural(): Plural {
    const test = () => ({ modulus: this.number(), low: this.number(), high: this.number(), within: this.flag() });
    return { language: this.text(), suffix: this.text(), tests: this.several(test) };
  }
}
