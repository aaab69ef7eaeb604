import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { z } from 'zod';
import { exclusive } from '../exclusive.ts';
import { readNote } from '../folders.ts';
import type { Clone } from '../git/clone.ts';
import { EMPTY_COMMIT } from '../git/commits.ts';
import type { Git } from '../git/git.ts';

/** A pack must be visible to `after` no later than one with a higher id. */
export type PackStore = {
  save(pack: Uint8Array): Promise<number>;
  after(id: number): Promise<{ id: number; pack: Uint8Array }[]>;
};

/** A stored pack is this as a line of JSON, then the LFS objects, then a thin git pack. */
const headerSchema = z.object({
  commits: z.array(z.string()),
  /** Commits whose history is left to the remote. */
  bases: z.array(z.string()),
  lfs: z.array(z.object({ oid: z.string(), size: z.number() })),
});

const PACK_HEADER_BYTES = 12;
const PACK_CHECKSUM_BYTES = 20;

/** Keeps a run's private commits in the store, and brings back those that this machine lacks. */
export class Packs {
  readonly #git: Git;
  readonly #clone: Clone;
  readonly #store: PackStore;
  /** Lines of `kind value` that say what is both in the store and on this disk. Losing one only repeats work. */
  readonly #ledger: string;

  constructor(git: Git, clone: Clone, store: PackStore, ledger: string) {
    this.#git = git;
    this.#clone = clone;
    this.#store = store;
    this.#ledger = ledger;
  }

  /** The LFS objects that this run's agents wrote. */
  get lfsObjects(): Set<string> {
    return this.#noted('lfs');
  }

  async save(
    commits: string[],
    { parents = [], base, lfs = new Map() }: { parents?: string[]; base?: string; lfs?: Map<string, Uint8Array> },
  ): Promise<void> {
    const known = this.#noted('commit');
    const fresh = commits.filter((commit) => !known.has(commit));
    const onRemote = base ?? (known.size === 0 ? await this.#defaultHead() : undefined);
    const bases = onRemote && onRemote !== EMPTY_COMMIT && !known.has(onRemote) ? [onRemote] : [];
    if (fresh.length + bases.length === 0) return;

    // Naming just the parents keeps the cost of a snapshot the same however long the run.
    const stored = parents.length > 0 && parents.every((parent) => known.has(parent)) ? parents : [...known, ...bases];
    const input = [...fresh, ...stored.map((commit) => `^${commit}`), ''].join('\n');
    const { stdout } = await this.#git(['pack-objects', '--revs', '--thin', '--stdout', '-q'], { input });
    const sent = this.lfsObjects;
    const files = [...lfs].filter(([oid]) => !sent.has(oid));
    const header = { commits: fresh, bases, lfs: files.map(([oid, content]) => ({ oid, size: content.length })) };
    const parts = [Buffer.from(`${JSON.stringify(header)}\n`), ...files.map(([, content]) => content), stdout];
    this.#note(ledgerLines(await this.#store.save(Buffer.concat(parts)), header));
  }

  catchUp(): Promise<void> {
    return exclusive(this.#ledger, async () => {
      const here = this.#noted('pack');
      let cursor = [...this.#noted('cursor')].reduce((last, id) => Math.max(last, Number(id)), 0);
      // Our own saves move the cursor only where no other machine can have saved in between.
      while (here.has(String(cursor + 1))) cursor++;
      const stored = await this.#store.after(cursor);
      const missing = stored.filter(({ id }) => !here.has(String(id))).map(({ id, pack }) => ({ id, ...open(pack) }));
      if (missing.length > 0) {
        await this.#clone.obtain(missing.flatMap(({ header }) => header.bases));
        await this.#git(['unpack-objects', '-q'], { input: joinPacks(missing.map(({ pack }) => pack)) });
        for (const [oid, content] of missing.flatMap(({ lfs }) => lfs)) this.#clone.lfs.put(oid, content);
      }
      const last = stored.at(-1);
      if (last) this.#note([...missing.flatMap(({ id, header }) => ledgerLines(id, header)), `cursor ${last.id}`]);
    });
  }

  async #defaultHead(): Promise<string | undefined> {
    const { heads, defaultBranch } = await this.#clone.fetch();
    return heads.get(defaultBranch);
  }

  #noted(kind: 'commit' | 'lfs' | 'pack' | 'cursor'): Set<string> {
    const lines = (readNote(this.#ledger) ?? '').matchAll(new RegExp(`^${kind} (\\w+);$`, 'gm'));
    return new Set([...lines].map(([, value = '']) => value));
  }

  /** The semicolon shows that a line was written to its end. */
  #note(lines: string[]): void {
    appendFileSync(this.#ledger, lines.map((line) => `\n${line};`).join(''));
  }
}

function ledgerLines(id: number, { commits, bases, lfs }: z.infer<typeof headerSchema>): string[] {
  return [
    ...lfs.map(({ oid }) => `lfs ${oid}`),
    ...[...bases, ...commits].map((commit) => `commit ${commit}`),
    `pack ${id}`,
  ];
}

function open(stored: Uint8Array) {
  const bytes = Buffer.from(stored.buffer, stored.byteOffset, stored.length);
  let at = bytes.indexOf('\n') + 1;
  const header = headerSchema.parse(JSON.parse(bytes.toString('utf8', 0, at)));
  const lfs = header.lfs.map(({ oid, size }) => {
    at += size;
    return [oid, bytes.subarray(at - size, at)] as const;
  });
  return { header, lfs, pack: bytes.subarray(at) };
}

/** One pack out of many, so that a long run is rebuilt by one process. */
function joinPacks(packs: Buffer[]): Buffer {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  header.writeUInt32BE(
    packs.reduce((objects, pack) => objects + pack.readUInt32BE(8), 0),
    8,
  );
  const body = Buffer.concat([header, ...packs.map((pack) => pack.subarray(PACK_HEADER_BYTES, -PACK_CHECKSUM_BYTES))]);
  return Buffer.concat([body, createHash('sha1').update(body).digest()]);
}
