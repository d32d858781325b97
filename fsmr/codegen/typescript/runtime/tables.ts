// A pack with its patches and overlays.

import { type Entry, File, Mode, PackError } from "./file.js";
import { enumKeys } from "./members.js";
import { Layer, Layers } from "./layers.js";
import { LayeredTable } from "./table.js";
import type { Link, TableType, Types } from "./types.js";
import { Binder } from "./values.js";

type Stack = readonly (readonly [binder: Binder, entry: Entry])[];

function readFiles(contents: readonly (Uint8Array | ArrayBuffer)[]): File[] {
  const files = contents.map((content, at) => {
    // Not a Node.js Buffer, whose `slice` does not copy.
    const bytes = ArrayBuffer.isView(content)
      ? new Uint8Array(content.buffer, content.byteOffset, content.byteLength)
      : new Uint8Array(content);
    return new File(bytes, at === 0 ? "the pack" : `patch ${at}`, at === 0);
  });
  files.forEach((file, at) => {
    const under = files[at - 1];
    if (file.isOverlay || (file.base === under?.id && !under?.isOverlay)) return;
    if (!under) throw new PackError("the first file is a patch or an overlay: give its pack first");
    if (!file.base) throw new PackError(`${file.label} is a pack, not a patch or an overlay`);
    if (under.isOverlay) throw new PackError(`${file.label} is a patch: give it before the overlay ${under.label}`);
    throw new PackError(`${file.label} is a patch for other data than ${under.label}`);
  });
  return files;
}

/** The entries that count for each table, the newest first. */
function stackEntries(binders: readonly Binder[]): Map<string, Stack> {
  const stacks = new Map<string, Stack>();
  for (const binder of binders) {
    for (const { table, mode, entry } of binder.file.changes) {
      const beneath = binder.file.isOverlay ? (stacks.get(table) ?? []) : mode === Mode.Changes ? stacks.get(table) : [];
      if (!beneath) throw binder.file.damaged(`it changes the table "${table}", which is not there`);
      stacks.delete(table);
      if (!entry) continue;
      const stack: Stack = [[binder, entry], ...beneath];
      if (entry.total < entry.rows || entry.total > stack.reduce((sum, [, each]) => sum + each.rows, 0)) {
        throw binder.file.damaged(`it miscounts the table "${table}"`);
      }
      stacks.set(table, stack);
    }
  }
  return stacks;
}

export abstract class Pack {
  /** Names this version of the data: a patched pack has the id of the pack that it now equals. Overlays leave it. */
  readonly packId: string;
  readonly availableLanguages: readonly string[];
  private readonly $tables = new Map<string, LayeredTable>();
  private readonly $singles = new Map<string, unknown>();
  private $language: string;

  protected constructor(contents: readonly (Uint8Array | ArrayBuffer)[], types: Types, tables: readonly TableType[]) {
    const files = readFiles(contents);
    const keys = enumKeys(files, types);
    const binders = files.map((file) => new Binder(file, types, keys, this.$follow.bind(this)));
    const [stacks, newest] = [stackEntries(binders), binders[binders.length - 1]!];
    for (const type of tables) {
      const layers = stacks.get(type.name)?.map(([binder, entry]) => new Layer(binder, entry, type));
      if (!layers) throw newest.mismatch(`it has no table "${type.name}"`);
      this.$tables.set(type.name, new LayeredTable(type, new Layers(layers), keys, () => this.$language));
    }
    this.packId = files.filter((file) => !file.isOverlay).pop()!.id;
    const languages = Array.from(this.$tables.values()).flatMap((table) => table.layers.languages());
    this.availableLanguages = languages.filter((language, at) => languages.indexOf(language) === at);
    this.$language = languages[0] ?? "";
  }

  /** The language that `...Text` and `translate` give. It starts as the first. */
  get language(): string {
    return this.$language;
  }

  set language(language: string) {
    if (!this.availableLanguages.includes(language)) {
      throw new PackError(`the pack has no language "${language}"; it has [${this.availableLanguages.join(", ")}]`);
    }
    this.$language = language;
  }

  protected $table<T>(name: string): T {
    return this.$tables.get(name) as T;
  }

  protected $single<T>(name: string): T {
    if (!this.$singles.has(name)) {
      const row = this.$tables.get(name)!.get(0);
      if (row === undefined) throw new PackError(`the table "${name}" has no row`);
      this.$singles.set(name, row);
    }
    return this.$singles.get(name) as T;
  }

  private $follow(link: Link, parts: readonly unknown[]): unknown {
    const table = this.$tables.get(link.table)!;
    const row = link.isText ? table.text(parts[0] as string) : table.row(parts);
    if (row !== undefined || link.mayMiss) return row ?? null;
    throw new PackError(`${link.field} refers to a row that the table "${link.table}" does not have`);
  }
}
