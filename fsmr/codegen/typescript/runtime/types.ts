// What the generated part declares its types with.

import type { Kind } from "./file.js";
import { jsonForm } from "./json.js";

export type Read<T = unknown> = (index: number) => T;

/** The type that this code expects in one place. */
export interface Shape {
  readonly kind: Kind;
  readonly name?: string;
  readonly parts?: readonly Shape[];
  readonly target?: string;
  readonly optional?: boolean;
}

/** Gives the rows that a field's keys name. */
export interface Link {
  readonly field: string;
  readonly table: string;
  readonly isText?: boolean;
  readonly mayMiss?: boolean;
}

export interface EnumType {
  /** The object that a game names the members by. */
  readonly object: object;
  readonly members: ReadonlyMap<string, number | bigint>;
  readonly unrecognized?: number | bigint;
}

export interface StructType {
  readonly view: new (readers: readonly Read[], index: number) => Row;
  /** In the order of the class's getters. A link follows its field. */
  readonly getters: readonly (readonly [name: string, shape: Shape] | Link)[];
}

export interface UnionType {
  readonly tag: string;
  /** Each variant's struct. */
  readonly variants: ReadonlyMap<string, string>;
  readonly unrecognized: string;
}

/** The declared types, by their names in the pack. */
export interface Types {
  readonly enums: ReadonlyMap<string, EnumType>;
  readonly structs: ReadonlyMap<string, StructType>;
  readonly unions: ReadonlyMap<string, UnionType>;
}

export interface IndexType {
  readonly method: string;
  /** What a pack has it under. */
  readonly fields: string;
  readonly key: readonly Shape[];
}

/** A table that this code expects. */
export interface TableType {
  readonly name: string;
  readonly key: readonly Shape[];
  readonly value: Shape;
  readonly single?: boolean;
  readonly indexes?: readonly IndexType[];
}

/** A view of a record. Each field is decoded when it is used. */
export abstract class Row {
  private readonly $readers: readonly Read[];
  private readonly $index: number;
  private $kept: unknown[] | undefined;

  constructor(readers: readonly Read[], index: number) {
    this.$readers = readers;
    this.$index = index;
  }

  /** For `JSON.stringify`: the fields, without the rows and texts that they refer to. */
  toJSON(): { [field: string]: unknown } {
    return Object.fromEntries(this.$entries().map(([name, value]) => [name, jsonForm(value)]));
  }

  /** For `console.log` in Node.js. */
  [Symbol.for("nodejs.util.inspect.custom")](
    depth: number | null,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): string {
    const { name } = this.constructor;
    if (depth !== null && depth < 0) return `[${name}]`;
    return `${name} ${inspect(Object.fromEntries(this.$entries()), { ...options, depth })}`;
  }

  protected abstract $fields(): object;

  private $entries(): [string, unknown][] {
    const tag = Object.entries(this).filter(([name]) => !name.startsWith("$")); // of a union
    return [...tag, ...Object.entries(this.$fields())];
  }

  protected $read<T>(getter: number): T {
    return this.$readers[getter]!(this.$index) as T;
  }

  /** For what is slow to decode, and cannot change. */
  protected $keep<T>(getter: number): T {
    return ((this.$kept ??= [])[getter] ??= this.$read(getter)) as T;
  }
}
