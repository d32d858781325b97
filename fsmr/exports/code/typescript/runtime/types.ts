// What the generated part declares its types with.

import type { Kind } from "./file.js";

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

/** A view of a record. Each field is decoded when it is used. */
export abstract class Row {
  private $kept: unknown[] | undefined;

  constructor(
    private readonly $readers: readonly Read[],
    private readonly $index: number,
  ) {}

  protected $read<T>(getter: number): T {
    return this.$readers[getter]!(this.$index) as T;
  }

  /** For lists and maps, so that indexing one in a loop does not decode it each time. */
  protected $keep<T>(getter: number): T {
    return ((this.$kept ??= [])[getter] ??= this.$read(getter)) as T;
  }
}
