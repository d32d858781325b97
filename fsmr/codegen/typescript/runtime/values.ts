// Checks a file's types against this code's, and makes the functions that read its values.

import { Unpacker } from "./dynamic.js";
import { type Definition, type File, Kind, PackError, type Slot } from "./file.js";
import type { EnumKeys } from "./members.js";
import type { Link, Read, Row, Shape, Types } from "./types.js";

/** Gives the row that a link's key names. An enum among the parts is its name. */
export type Follow = (link: Link, parts: readonly unknown[]) => unknown;

const scratch = new DataView(new ArrayBuffer(8));

function orNull(slot: Slot, read: Read): Read {
  const present = slot.present;
  return present ? (index) => (present.number(index) === 0 ? null : read(index)) : read;
}

export function partsOf(key: unknown): readonly unknown[] {
  return Array.isArray(key) ? key : [key];
}

export class Binder {
  readonly file: File;
  private readonly types: Types;
  private readonly enumKeys: EnumKeys;
  private readonly follow: Follow;
  private readonly readers = new Map<Definition, Read[]>();
  private readonly unbound: Definition[] = [];

  constructor(file: File, types: Types, keys: EnumKeys, follow: Follow) {
    this.file = file;
    this.types = types;
    this.enumKeys = keys;
    this.follow = follow;
  }

  mismatch(problem: string): PackError {
    return new PackError(`${this.file.label} does not fit this code: ${problem}. Export them together`);
  }

  check(slot: Slot | undefined, shape: Shape, place: string): Slot {
    const { kind, name, parts = [], target, optional = false } = shape;
    if (slot?.kind !== kind || slot.parts.length !== parts.length) throw this.mismatch(`${place} has another type`);
    if ((slot.present !== undefined) !== optional) {
      throw this.mismatch(`${place} is ${optional ? "no longer" : "now"} optional`);
    }
    if (target && target !== slot.target) throw this.mismatch(`${place} no longer refers to "${target}"`);
    if (name && name !== this.definition(slot).name) {
      throw this.mismatch(`${place} has the type ${this.definition(slot).name}, not ${name}`);
    }
    parts.forEach((part, at) => this.check(slot.parts[at], part, place));
    return slot;
  }

  /** Checks and binds each struct that the readers made so far lead to. */
  bindStructs(): void {
    for (let definition; (definition = this.unbound.pop()); ) {
      const readers = this.readers.get(definition)!;
      for (const getter of this.types.structs.get(definition.name)!.getters) {
        if ("table" in getter) {
          readers.push(this.linked(definition.fields.get(getter.field)!, getter));
          continue;
        }
        const [name, shape] = getter;
        const place = `${definition.name}.${name}`;
        if (!definition.fields.has(name)) throw this.mismatch(`it has no field ${place}`);
        readers.push(this.reader(this.check(definition.fields.get(name), shape, place)));
      }
    }
  }

  reader(slot: Slot): Read {
    return orNull(slot, this.required(slot));
  }

  /** Reads a map's keys, or a part of a table's. */
  key(slot: Slot): Read {
    if (slot.kind !== Kind.Enum) return this.reader(slot);
    const keys = this.enumKeys.get(this.definition(slot).name)!;
    return this.member(slot, (name) => keys.get(name));
  }

  /** Reads an enum as what `convert` makes of its name. */
  member<T>(slot: Slot, convert: (name: string) => T): Read<T> {
    const members = this.definition(slot).members.map(convert);
    return (index) => {
      const member = members[slot.cells.number(index)];
      if (member === undefined) throw this.file.damaged("an enum's member is missing");
      return member;
    };
  }

  private definition(slot: Slot): Definition {
    return this.file.definition(slot.definition, slot.kind);
  }

  private required(slot: Slot): Read {
    const { cells } = slot;
    const { file } = this;
    switch (slot.kind) {
      case Kind.Bool:
        return (index) => cells.number(index) !== 0;
      case Kind.Int32:
      case Kind.Int:
        return (index) => cells.number(index);
      case Kind.Int64:
        return (index) => BigInt.asIntN(64, cells.unsigned(index));
      case Kind.Uint64:
        return (index) => cells.unsigned(index);
      case Kind.Float32:
        return (index) => {
          scratch.setUint32(0, cells.number(index));
          return scratch.getFloat32(0);
        };
      case Kind.Float:
        return (index) => {
          scratch.setBigUint64(0, cells.unsigned(index));
          return scratch.getFloat64(0);
        };
      case Kind.Str:
      case Kind.Date:
        return (index) => file.decode(file.string(cells.number(index)));
      case Kind.Bytes:
        return (index) => file.string(cells.number(index)).slice();
      case Kind.Any:
        return (index) => new Unpacker(file, file.string(cells.number(index))).value();
      case Kind.Enum: {
        const { members, unrecognized } = this.types.enums.get(this.definition(slot).name)!;
        return this.member(slot, (name) => members.get(name) ?? unrecognized);
      }
      case Kind.Flags:
        return this.flags(slot);
      case Kind.Struct: {
        const record = this.records(this.definition(slot));
        return (index) => record(cells.number(index));
      }
      case Kind.Union:
        return this.union(slot);
      case Kind.List:
      case Kind.Map:
      case Kind.Tuple:
        return this.container(slot, (part) => this.reader(part));
    }
  }

  private flags(slot: Slot): Read {
    const definition = this.definition(slot);
    const { members, unrecognized } = this.types.enums.get(definition.name)!;
    const values = definition.members.map((name) => {
      const value = members.get(name) ?? unrecognized;
      if (value === undefined) {
        throw this.mismatch(`${definition.name} has a new flag, and no bit is left to stand for it`);
      }
      return BigInt(value);
    });
    const isNarrow = typeof unrecognized === "number";
    return (index) => {
      let flags = 0n;
      for (let bits = slot.cells.unsigned(index), at = 0; bits !== 0n; bits >>= 1n, at++) {
        if (at === values.length) throw this.file.damaged("a flag is missing");
        if (bits & 1n) flags |= values[at]!;
      }
      return isNarrow ? Number(flags) : flags;
    };
  }

  private records(definition: Definition): Read<Row> {
    if (!this.readers.has(definition)) {
      this.readers.set(definition, []);
      this.unbound.push(definition);
    }
    const readers = this.readers.get(definition)!;
    const { view } = this.types.structs.get(definition.name)!;
    return (record) => {
      if (record < 0 || record >= definition.records) throw this.file.damaged("a record is missing");
      return new view(readers, record);
    };
  }

  private union(slot: Slot): Read {
    const union = this.definition(slot);
    const known = this.types.unions.get(union.name)!;
    const variants = union.variants.map(([name, position]): Read => {
      const struct = this.file.definition(position, Kind.Struct);
      if (!known.variants.has(name)) return () => ({ [known.tag]: known.unrecognized });
      if (known.variants.get(name) !== struct.name) throw this.mismatch(`${union.name}.${name} has another type`);
      const [read, tag] = [this.records(struct), { [known.tag]: name }];
      return (record) => Object.assign(read(record), tag);
    });
    return (index) => {
      const cell = slot.cells.number(index);
      const variant = variants[cell % variants.length];
      if (!variant) throw this.file.damaged("a union's variant is missing");
      return variant(Math.floor(cell / variants.length));
    };
  }

  /** `read` makes the reader of each part, other than a map's keys. */
  private container(slot: Slot, read: (part: Slot) => Read): Read {
    const parts = slot.parts.map((part, at) => (slot.kind === Kind.Map && at === 0 ? this.key(part) : read(part)));
    const [first, second] = parts as [Read, Read];
    return (index) => {
      const start = slot.cells.number(index);
      const end = slot.kind === Kind.Tuple ? start + 1 : slot.cells.number(index + 1);
      if (start < 0 || start > end || end > slot.inner) throw this.file.damaged("a list's items lie outside it");
      if (slot.kind === Kind.Tuple) return parts.map((part) => part(start));
      const items = [];
      for (let at = start; at < end; at++) items.push(slot.kind === Kind.List ? first(at) : [first(at), second(at)]);
      return slot.kind === Kind.List ? Object.freeze(items) : new Map(items as [unknown, unknown][]);
    };
  }

  private linked(slot: Slot, link: Link): Read {
    if (slot.kind === Kind.List || slot.kind === Kind.Map) {
      return orNull(slot, this.container(slot, (part) => this.linked(part, link)));
    }
    const keyPart = (part: Slot): Read => (part.kind === Kind.Enum ? this.member(part, String) : this.required(part));
    const key = slot.kind === Kind.Tuple ? this.container(slot, keyPart) : keyPart(slot);
    return orNull(slot, (index) => this.follow(link, partsOf(key(index))));
  }
}
