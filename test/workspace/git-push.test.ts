import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BRANCH, compose, deliver, dispatch, git, lines, record, text, work, world } from './git-world.ts';

const hasCode = async (repository, { base, commit }) => (await repository.changes(base, commit)).length > 0;

const FILES = { 'task_plan.md': '# Plan\n', 'a.txt': lines(10), 'b.txt': 'b\n' };
const at = { branch: BRANCH };

describe('a push', () => {
  test('holds the approved tree and the records, with no snapshot among its ancestors', async () => {
    const { open, bare, show } = world({ ...FILES, '.gitignore': 'progress.md\n' }, 'trunk');
    const repository = await open();
    const start = await repository.start(at);
    expect(start).toMatchObject({ baseBranch: 'trunk', parents: [start.base], conflicts: [] });
    const leaky = await work(repository, start.commit, { 'secret.txt': 'never shown\n' });
    const head = await work(repository, leaky, { 'secret.txt': null, 'b.txt': 'better\n' });

    expect((await deliver(repository, start, head)).broughtCode).toBe(false);
    expect([show('b.txt'), show('progress.md')]).toEqual(['better', 'one']);
    expect(git(bare, 'log', '--format=%an %s', BRANCH)).toBe('Bot Do one\nmember First');
    expect(git(bare, 'log', '-1', '--format=%(trailers)', BRANCH)).toBe('Approved-by: member\nTeam-Key: one');
    expect(git(bare, 'rev-list', '--all', '--objects')).not.toContain('secret.txt');
    await expect(repository.push(head, BRANCH)).rejects.toThrow('private snapshot');
    expect(await hasCode(repository, await repository.start(at))).toBe(true);
  });

  test('is safe to repeat, also after its code was reverted or its branch merged and deleted', async () => {
    const { open, push, visit, desk, bare } = world(FILES);
    const repository = await open();
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'b.txt': 'better\n' });
    const { commit } = await deliver(repository, start, head);
    expect(await repository.push(commit, BRANCH)).toBe('pushed');
    expect(await compose(repository, start, head)).toEqual({ kind: 'current', commit });
    push({ 'b.txt': 'b\n' }, BRANCH);
    expect((await compose(repository, start, head)).kind).toBe('current');
    visit('main');
    git(desk, 'merge', '--squash', `origin/${BRANCH}`);
    git(desk, 'commit', '--no-edit');
    git(desk, 'push', 'origin', 'main', `:${BRANCH}`);
    expect(await compose(repository, start, head)).toEqual({ kind: 'current', commit: git(bare, 'rev-parse', 'main') });
  });

  test("does not let a model's message forge a trailer", async () => {
    const { open, bare, show } = world(FILES);
    const repository = await open();
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'b.txt': 'better\n' });
    const message = '--amend\n\nTeam-Key: two\napproved-by: colleague';
    const code = {
      head,
      message,
      key: 'one',
      trailers: [['Approved-by', 'member\nTeam-Key: two'] as [string, string]],
    };
    const composed = await repository.compose({ branch: BRANCH, start, code, records: [], recordMessage: '' });
    await repository.push(composed.commit, BRANCH);
    expect(git(bare, 'log', '-1', '--format=%B', BRANCH)).toContain('> approved-by: colleague');
    await dispatch(repository, { 'c.txt': 'c\n' }, 'two');
    expect(show('c.txt')).toBe('c');
  });

  test('of records alone carries no code, not even a merge with conflicts', async () => {
    const { open, push, bare } = world(FILES);
    const repository = await open();
    const first = await dispatch(repository, { 'b.txt': 'ours\n' });
    push({ 'b.txt': 'theirs\n' });
    const start = await repository.start(at);
    expect(start.conflicts).toEqual(['b.txt']);
    await deliver(repository, start, undefined, 'two');
    expect(git(bare, 'diff', '--name-only', first.commit, BRANCH)).toBe('progress.md');
    expect(git(bare, 'rev-parse', `${BRANCH}^@`)).toBe(first.commit);
  });

  test("keeps a person's commit to the branch, and says that it brought code", async () => {
    const { open, push, show } = world(FILES);
    const repository = await open();
    await deliver(repository, await repository.start(at), undefined, 'zero');
    const start = await repository.start(at);
    expect(await hasCode(repository, start)).toBe(false);
    const head = await work(repository, start.commit, { 'a.txt': `top\n${lines(10)}` });
    const early = await compose(repository, start, head);
    push({ 'a.txt': `${lines(10)}bottom\n`, 'progress.md': 'zero\nby hand\n' }, BRANCH);

    expect(await repository.push(early.commit, BRANCH)).toBe('moved');
    expect((await deliver(repository, start, head)).broughtCode).toBe(true);
    expect(show('a.txt')).toBe(`top\n${lines(10)}bottom`);
    expect(show('progress.md')).toBe('zero\nby hand\none');
  });

  test('hands back a conflict with the moved branch, and goes out once it is resolved', async () => {
    const { open, push, show, bare } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'c.txt': 'c\n' }, 'zero');
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'b.txt': 'agent\n' });
    push({ 'b.txt': 'person\n' }, BRANCH);

    const conflict = await compose(repository, start, head);
    expect(conflict).toMatchObject({ kind: 'conflict', conflicts: ['b.txt'] });
    const elsewhere = await open({}, 'two');
    expect(text(await elsewhere.read(conflict.head, 'b.txt'))).toBe(
      '<<<<<<< current side\nperson\n=======\nagent\n>>>>>>> incoming side\n',
    );
    expect((await compose(elsewhere, conflict.start, conflict.head)).kind).toBe('conflict');
    await deliver(elsewhere, conflict.start, await work(elsewhere, conflict.head, { 'b.txt': 'both\n' }));
    expect(show('b.txt')).toBe('both');
    expect(git(bare, 'log', '-p', BRANCH)).not.toContain('<<<<<<<');
  });

  test('of racing runs loses no record', async () => {
    const { open, show } = world(FILES);
    const keys = ['a', 'b', 'c', 'd'];
    await Promise.all(
      keys.map(async (key) => {
        const repository = await open({}, key);
        const start = await repository.start(at);
        while ((await repository.push((await compose(repository, start, undefined, key)).commit, BRANCH)) === 'moved');
      }),
    );
    expect(show('progress.md').split('\n').sort()).toEqual(keys);
  });

  test('does not bring back a commit that a person removed from the branch', async () => {
    const { open, push, bare } = world(FILES);
    const repository = await open();
    const { commit } = await dispatch(repository, { 'c.txt': 'c\n' }, 'zero');
    push({ 'leak.txt': 'oops\n' }, BRANCH);
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'd.txt': 'd\n' });
    git(bare, 'update-ref', `refs/heads/${BRANCH}`, commit);
    await deliver(repository, start, head);
    expect(git(bare, 'rev-list', '--objects', BRANCH)).not.toContain('leak.txt');
  });

  test('stays on its base while that moves on, but not once it was rewritten', async () => {
    const { open, push, bare } = world(FILES);
    const first = git(bare, 'rev-parse', 'main');
    push({ 'leak.txt': 'oops\n' });
    const repository = await open();
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'd.txt': 'd\n' });
    push({ 'e.txt': 'e\n' });
    expect(await compose(repository, start, head)).toMatchObject({ kind: 'ready', broughtCode: false });
    git(bare, 'update-ref', 'refs/heads/main', first);
    expect((await deliver(repository, start, head)).broughtCode).toBe(true);
    expect(git(bare, 'rev-parse', `${BRANCH}^@`)).toBe(first);
  });

  test('of records tells whether the branch has code of its own', async () => {
    const { open, push } = world(FILES);
    const repository = await open();
    const start = await repository.start(at);
    await deliver(repository, start, undefined, 'zero');
    push({ 'e.txt': 'e\n' });
    expect((await deliver(repository, start, undefined, 'one')).hasCode).toBe(false);
    push({ 'f.txt': 'f\n' }, BRANCH);
    expect((await deliver(repository, start, undefined, 'two')).hasCode).toBe(true);
  });

  test("names a protected branch's rule, and a branch that is in the way", async () => {
    const { open, bare } = world(FILES);
    const repository = await open();
    const { commit } = await compose(repository, await repository.start(at));
    git(bare, 'branch', 'team', 'main');
    await expect(repository.push(commit, BRANCH)).rejects.toMatchObject({
      code: 'refused',
      message: expect.stringContaining("'refs/heads/team' exists"),
    });
    writeFileSync(join(bare, 'hooks/pre-receive'), '#!/bin/sh\necho "needs a review" >&2\nexit 1\n', { mode: 0o755 });
    await expect(repository.push(commit, 'other')).rejects.toMatchObject({
      code: 'refused',
      message: expect.stringContaining('needs a review'),
    });
  });

  test('never writes a record through a symlink or out of the tree', async () => {
    const { open, desk, publish } = world(FILES);
    symlinkSync('a.txt', join(desk, 'progress.md'));
    symlinkSync('.', join(desk, '.omc'));
    publish();
    const repository = await open();
    const { commit } = await repository.start(at);
    for (const path of ['progress.md', '.omc/state/x.json', '../x', '.git/config', '/x']) {
      await expect(repository.edit(commit, [record('x', path)])).rejects.toMatchObject({ code: 'unsupported' });
    }
  });
});

describe('a start', () => {
  test('merges a moved base, with conflicting records joined by their own rule', async () => {
    const { open, push, show, bare } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'c.txt': 'c\n' });
    const base = push({ 'b.txt': 'moved\n', 'progress.md': 'by hand\n' });
    expect((await dispatch(repository, { 'd.txt': 'd\n' }, 'two')).broughtCode).toBe(false);
    expect([show('b.txt'), show('c.txt'), show('progress.md')]).toEqual(['moved', 'c', 'by hand\none\ntwo']);
    expect(git(bare, 'log', '-1', '--format=%an: %s', `${BRANCH}^`)).toBe(`Bot: Merge main into ${BRANCH}`);
    expect(git(bare, 'rev-parse', `${BRANCH}^^2`)).toBe(base);
  });

  test('with conflicts is published with its resolution, though records went out meanwhile', async () => {
    const { open, push, show, bare } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'b.txt': 'ours\n' });
    const base = push({ 'b.txt': 'theirs\n' });
    const start = await repository.start(at);
    expect(await repository.markers(start.commit, ['a.txt', 'b.txt', 'gone'])).toEqual(['b.txt']);
    expect((await compose(repository, start, start.commit, 'two')).kind).toBe('conflict');
    const head = await work(repository, start.commit, { 'b.txt': 'both\n' });
    await deliver(repository, start, undefined, 'note');

    expect((await deliver(repository, start, head, 'two')).broughtCode).toBe(false);
    expect([show('b.txt'), git(bare, 'rev-parse', `${BRANCH}^2`)]).toEqual(['both', base]);
    expect(git(bare, 'log', '-p', '-m', BRANCH)).not.toContain('<<<<<<<');
  });

  test('is the base after the branch was merged', async () => {
    const { open, visit, desk, publish, show } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'c.txt': 'c\n' });
    visit('main');
    git(desk, 'merge', '--no-ff', '--no-commit', `origin/${BRANCH}`);
    const merged = publish();
    expect((await repository.start(at)).commit).toBe(merged);
    await dispatch(repository, { 'd.txt': 'd\n' }, 'two');
    expect(show('progress.md')).toBe('one\ntwo');
  });

  test('keeps a revert made after a squash merge, and later work on the branch, round after round', async () => {
    const { open, push, squash, show } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'b.txt': 'bad idea\n', 'c.txt': 'c\n' });
    squash();
    await deliver(repository, await repository.start(at), undefined, 'late');
    push({ 'c.txt': 'by hand\n' }, BRANCH);
    push({ 'b.txt': 'b\n' });
    await dispatch(repository, { 'd.txt': 'd\n' }, 'two');
    expect([show('b.txt'), show('c.txt'), show('progress.md')]).toEqual(['b', 'by hand', 'one\nlate\ntwo']);

    squash();
    expect(await hasCode(repository, await repository.start(at))).toBe(false);
    push({ 'd.txt': null });
    const start = await repository.start(at);
    expect([start.conflicts, await repository.read(start.commit, 'd.txt')]).toEqual([[], undefined]);
  });

  test('keeps a revert made after a rebase merge', async () => {
    const { open, push, visit, desk } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'c.txt': 'c\n' });
    await dispatch(repository, { 'b.txt': 'bad idea\n' }, 'two');
    push({ 'e.txt': 'e\n' });
    visit('main');
    git(desk, 'cherry-pick', `main..origin/${BRANCH}`);
    git(desk, 'push', 'origin', 'main');
    push({ 'b.txt': 'b\n' });
    expect(await hasCode(repository, await repository.start(at))).toBe(false);
  });

  test('whose branch is squashed and deleted meanwhile goes out on the new base', async () => {
    const { open, squash, bare, show } = world(FILES);
    const repository = await open();
    await dispatch(repository, { 'c.txt': 'c\n' });
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'c.txt': 'more\n' });
    const base = squash();
    git(bare, 'branch', '-D', BRANCH);
    git(bare, 'gc', '--prune=now');

    expect((await deliver(await open({}, 'two'), start, head, 'two')).broughtCode).toBe(false);
    expect([git(bare, 'rev-parse', `${BRANCH}^@`), show('c.txt'), show('progress.md')]).toEqual([
      base,
      'more',
      'one\ntwo',
    ]);
  });

  test('works in an empty repository, also once a person adds the base branch', async () => {
    const { open, clone, bare, show, desk, publish } = world();
    await clone().checkAccess();
    const repository = await open();
    const start = await repository.start(at);
    const head = await work(repository, start.commit, { 'a.txt': 'a\n' });
    await deliver(repository, start, undefined, 'zero');
    await deliver(await open({}, 'two'), start, head);
    expect(git(bare, 'log', '--format=%s', BRANCH)).toBe('Do one\nRecord');
    writeFileSync(join(desk, 'README.md'), 'hello\n');
    publish();
    await dispatch(repository, { 'b.txt': 'b\n' }, 'two');
    expect([show('a.txt'), show('README.md')]).toEqual(['a', 'hello']);
  });

  test('takes any base branch, and refuses names that are absent or are no names', async () => {
    const { open, bare, push } = world(FILES);
    git(bare, 'branch', 'größe/ü', 'main');
    const feature = push({ 'f.txt': 'f\n' }, 'größe/ü');
    const repository = await open();
    expect((await repository.start({ ...at, base: 'größe/ü' })).commit).toBe(feature);
    await expect(repository.start({ ...at, base: 'mian' })).rejects.toThrow(/no branch mian.*main/);
    for (const name of ['--all', 'a..b', 'a:main', '+x y', 'main^', '', 'x.lock', 'a/.b', '*', 'a\nb']) {
      await expect(repository.start({ ...at, base: name })).rejects.toMatchObject({ code: 'no_branch' });
      await expect(repository.push(feature, name)).rejects.toMatchObject({ code: 'no_branch' });
    }
    await expect(repository.patch('--output=x', feature)).rejects.toThrow('not a full commit id');
  });
});
