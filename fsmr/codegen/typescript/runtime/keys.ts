// Keys, in a form that compares as the file's are sorted.

declare const TextEncoder: new () => { encode(text: string): Uint8Array };

/** A part of a key that has no declared type. */
export type KeyPart = number | bigint | string | Uint8Array;

/** Text, and an enum's name, are UTF-8. In a key with no type, each part follows the rank of its kind. */
export type SortKey = readonly (number | bigint | Uint8Array)[];

const encoder = new TextEncoder();

/** Undefined for what no key has. */
export function encodeText(text: unknown): Uint8Array | undefined {
  return typeof text === "string" && !/\p{Surrogate}/u.test(text) ? encoder.encode(text) : undefined;
}

export function isInteger(value: unknown): value is number | bigint {
  return typeof value === "bigint" || Number.isSafeInteger(value);
}

/** What a range may start or end at. */
export function isNumber(value: unknown): value is number | bigint {
  return typeof value === "bigint" || (typeof value === "number" && !Number.isNaN(value));
}

export function ranked(parts: readonly unknown[], takesNumber = isInteger): SortKey | undefined {
  const key = [];
  for (const part of parts) {
    const text = encodeText(part);
    if (part instanceof Uint8Array) key.push(0, part);
    else if (text) key.push(1, text);
    else if (takesNumber(part)) key.push(2, part);
    else return undefined;
  }
  return key;
}

function compareBytes(left: Uint8Array, right: Uint8Array): number {
  const length = Math.min(left.length, right.length);
  for (let at = 0; at < length; at++) if (left[at] !== right[at]) return left[at]! - right[at]!;
  return left.length - right.length;
}

function compareInts(left: number | bigint, right: number | bigint): number {
  return left < right ? -1 : left > right ? 1 : 0;
}

/** With `isPrefix`, a key equals any `right` that it starts with. */
export function compareKeys(left: SortKey, right: SortKey, isPrefix = false): number {
  const length = Math.min(left.length, right.length);
  for (let at = 0; at < length; at++) {
    const [one, other] = [left[at]!, right[at]!];
    const order = typeof one === "object" ? compareBytes(one, other as Uint8Array) : compareInts(one, other as bigint);
    if (order !== 0) return order;
  }
  return isPrefix && left.length > length ? 0 : left.length - right.length;
}

/** A sorted list of keys in one file. */
export class SortedKeys {
  readonly count: number;
  readonly at: (index: number) => SortKey;
  /** The first key, if they are ints that go up by one. */
  private readonly runStart: number | undefined;

  constructor(count: number, at: (index: number) => SortKey, runStart?: number) {
    this.count = count;
    this.at = at;
    this.runStart = runStart;
  }

  find(key: SortKey): number | undefined {
    const index = this.runStart === undefined ? this.below(key, false) : Number(key[0]) - this.runStart;
    return index >= 0 && index < this.count && compareKeys(this.at(index), key) === 0 ? index : undefined;
  }

  /** From the first key that starts with `low`, or would, to after the last that starts with `high`. */
  span(low: SortKey, high: SortKey): [start: number, end: number] {
    return [low.length > 0 ? this.below(low, false) : 0, high.length > 0 ? this.below(high, true) : this.count];
  }

  /** How many keys are below this one. With `orWithin`, those that start with it count too. */
  private below(key: SortKey, orWithin: boolean): number {
    let low = 0;
    for (let high = this.count; low < high; ) {
      const middle = (low + high) >>> 1;
      const order = compareKeys(this.at(middle), key, true);
      if (order < 0 || (order === 0 && orWithin)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
