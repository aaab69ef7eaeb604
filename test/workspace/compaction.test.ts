import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test, vi } from 'vitest';
import { packBytes, packsOf, referencedCommits, replacePacks } from '../../src/store/packs.ts';
import { addRun, newFolder, open } from '../store/databases.ts';
import { has } from '../support/programs.ts';
import { git, work, world, write } from './git-world.ts';

const MB = 1024 * 1024;
const binary = () => randomBytes(2 * MB);

/** Machines that share a real store. */
async function machines(prepare = (_place) => {}) {
  const place = world({ 'a.txt': 'a\n' });
  prepare(place);
  const store = await open(join(newFolder(), 'team.sqlite'));
  await addRun(store, 'r1');
  Object.assign(place.packs, packsOf(store, 'r1'));
  const one = await place.open();
  const start = (await one.start({ branch: 'team/plan' })).commit;
  const bytes = () => packBytes(store.db, 'r1');
  const compact = async (repository, commits, { working = false, meanwhile = () => {} } = {}) =>
    repository.compact({
      storedBytes: await bytes(),
      roots: async () => ({ commits: new Set(commits), working }),
      async replace(last, pack) {
        await meanwhile();
        return replacePacks(store, 'r1', last, pack);
      },
    });
  let count = 0;
  const another = () => place.open({}, `machine-${count++}`);
  const restored = async (commit) =>
    readFileSync(join((await (await another()).workspace('w', commit)).folders.tree, 'app.bin'));
  return { store, one, start, bytes, compact, another, restored };
}

async function rebuild(repository, from, times) {
  const builds = [];
  for (let i = 0; i < times; i++) {
    const content = binary();
    builds.push({ content, commit: await work(repository, builds.at(-1)?.commit ?? from, { 'app.bin': content }) });
  }
  return builds;
}

test('what is on record stays, and so does the snapshot that a working agent is about to put there', async () => {
  const { one, start, bytes, compact, restored } = await machines();
  const [, , recorded, newest] = await rebuild(one, start, 4);
  await compact(one, [recorded.commit], { working: true });
  expect(Math.round((await bytes()) / MB)).toBe(4);
  expect((await restored(newest.commit)).equals(newest.content)).toBe(true);
  await compact(one, [recorded.commit]);
  expect(Math.round((await bytes()) / MB)).toBe(2);
  expect((await restored(recorded.commit)).equals(recorded.content)).toBe(true);
});

test('a machine that missed a compaction stores nothing that builds on what was dropped', async () => {
  const { one, start, compact, another, restored } = await machines();
  const [dropped, , kept] = await rebuild(one, start, 3);
  const late = await another();
  await compact(one, [kept.commit]);
  const content = Buffer.concat([dropped.content, Buffer.from('more')]);
  expect((await restored(await work(late, dropped.commit, { 'app.bin': content }))).equals(content)).toBe(true);
  const again = await work(one, kept.commit, { 'app.bin': dropped.content });
  expect((await restored(again)).equals(dropped.content)).toBe(true);
});

test('a compaction gives way to a snapshot that another machine saves meanwhile', async () => {
  const { one, start, compact, another, restored } = await machines();
  const [first, last] = await rebuild(one, start, 2);
  const other = await another();
  let saved = '';
  const meanwhile = async () => {
    saved = await work(other, first.commit, { 'b.txt': 'b\n' });
  };
  await compact(one, [last.commit], { meanwhile });
  expect((await restored(saved)).equals(first.content)).toBe(true);
});

test('merged work is stored once, and keeps a whole history on a new machine, which can compact again', async () => {
  const { one, start, bytes, compact, another, restored } = await machines();
  const last = (await rebuild(one, start, 3))[2];
  const onto = (await one.apply({ from: start, to: await work(one, start, { 'b.txt': 'b\n' }, 'b'), onto: start }))
    .commit;
  const head = (await one.apply({ from: start, to: last.commit, onto })).commit;
  expect(Math.round((await bytes()) / MB)).toBe(6);
  await compact(one, [last.commit]);
  const other = await another();
  expect(git(other.git.dir, 'log', '--format=', '--stat', head)).toContain('app.bin');
  const gone = await work(other, (await rebuild(other, last.commit, 2))[1].commit, { 'app.bin': null });
  await compact(other, [gone]);
  expect(Math.round((await bytes()) / MB)).toBe(2);
  expect((await restored(head)).equals(last.content)).toBe(true);
});

test.skipIf(!has('git-lfs'))('replaced LFS files are dropped too', async () => {
  const { one, start, bytes, compact, restored } = await machines(({ desk, publish }) => {
    write(desk, { '.gitattributes': '*.bin filter=lfs -text\n' });
    publish();
  });
  const last = (await rebuild(one, start, 3))[2];
  await compact(one, [last.commit]);
  expect(Math.round((await bytes()) / MB)).toBe(2);
  expect((await restored(last.commit)).equals(last.content)).toBe(true);
});

test('a file that version 0.1 made shrinks when its rows go', async () => {
  const file = join(newFolder(), 'team.sqlite');
  const before = await open(file);
  await addRun(before, 'r1');
  for (let i = 0; i < 10; i++) await packsOf(before, 'r1').save(binary());
  await before.close();
  new Database(file).exec('pragma auto_vacuum = none; vacuum').close();

  const store = await open(file);
  expect(await referencedCommits(store.db, 'r1')).toEqual({ commits: new Set(), working: false });
  await replacePacks(store, 'r1', 10, Buffer.from('small'));
  await vi.waitFor(() => expect(statSync(file).size + statSync(`${file}-wal`).size).toBeLessThan(2 * MB), 30_000);
});
