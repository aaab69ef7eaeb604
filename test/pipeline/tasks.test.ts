import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { graphProblem, MAX_TASKS } from '../../src/pipeline/graph.ts';
import { blockedTasks, nextTasks } from '../../src/pipeline/schedule.ts';

const AGENTS = ['executor', 'debugger'];
const task = (id, depends_on = [], fields = {}) => ({
  id,
  title: 'Do it',
  done_when: ['It works'],
  files: [],
  depends_on,
  ...fields,
});
const ids = (tasks) => tasks.map(({ id }) => id);

/** Graphs without a cycle, listed in any order. */
const graphs = fc
  .array(fc.record({ after: fc.array(fc.nat(), { maxLength: 3 }), files: fc.subarray(['a.ts', 'b.ts', 'c.ts']) }), {
    minLength: 1,
    maxLength: 12,
  })
  .map((nodes) => nodes.map(({ after, files }, i) => task(`t${i}`, i ? after.map((n) => `t${n % i}`) : [], { files })))
  .chain((tasks) => fc.shuffledSubarray(tasks, { minLength: tasks.length }));

describe('the graph', () => {
  test.each([
    ['no tasks', []],
    [`at most ${MAX_TASKS}`, Array.from({ length: MAX_TASKS + 1 }, (_, i) => task(`${i}`))],
    ['cycle: a → a', [task('a', ['a'])]],
    ['cycle: b → c → b', [task('a', ['b']), task('b', ['c']), task('c', ['b'])]],
    ['unknown id "z"', [task('a', ['z'])]],
    ['shares its id', [task('a'), task('A')]],
    ['no criteria', [task('a', [], { done_when: [' '] })]],
    ['keeps for merge conflicts', [task('a'), task('a-conflict')]],
    ['no title', [task('a', [], { title: '' })]],
    ['unknown agent "wizard"', [task('a', [], { agent: 'wizard' })]],
    ...['', '../a', 'a b', '-a', 'a..b', 'a.lock', 'a\n', 'a'.repeat(33)].map((id) => ['unusable id', [task(id)]]),
  ])('is refused: %s', (words, tasks) => {
    expect(graphProblem(tasks, AGENTS)).toContain(words);
  });

  test('ids and agents may be written as planners write them', () => {
    expect(graphProblem([task('1.2'), task('Add_totals-2', ['1.2'], { agent: 'Debugger' })], AGENTS)).toBeUndefined();
  });

  test('any graph without a cycle passes, and fails once an edge is doubled back', () => {
    const holds = (tasks) => {
      expect(graphProblem(tasks, AGENTS)).toBeUndefined();
      const child = tasks.find(({ depends_on }) => depends_on.length > 0);
      if (!child) return;
      const looped = tasks.map((t) => (t.id === child.depends_on[0] ? task(t.id, [...t.depends_on, child.id]) : t));
      expect(graphProblem(looped, AGENTS)).toContain('cycle');
    };
    fc.assert(fc.property(graphs, holds), { seed: 1 });
  });

  test('the densest graph is checked and scheduled', () => {
    const names = Array.from({ length: MAX_TASKS }, (_, i) => `${i}`);
    const tasks = names.map((id, i) => task(id, names.slice(0, i)));
    expect(graphProblem(tasks, AGENTS)).toBeUndefined();
    expect(ids(nextTasks([task('lone'), ...tasks], {}, 20))).toEqual(['0', 'lone']);
  });
});

describe('the schedule', () => {
  test('the longest chain starts first', () => {
    const tasks = [task('a'), task('b'), task('c'), task('d', ['c']), task('e', ['d']), task('f', ['b'])];
    expect(ids(nextTasks(tasks, {}, 2))).toEqual(['c', 'b']);
  });

  test('a held task frees its worker and keeps its files', () => {
    const tasks = [task('a', [], { files: ['a.ts'] }), task('b', [], { files: ['a.ts'] }), task('constructor')];
    expect(nextTasks(tasks, { a: 'running' }, 1)).toEqual([]);
    expect(ids(nextTasks(tasks, { a: 'held' }, 1))).toEqual(['constructor']);
  });

  test.each([
    ['src/a.ts', './src//A.ts', false],
    ['src', 'src/a.ts', false],
    ['src/', 'src/api/*.ts', false],
    ['.', 'README.md', false],
    ['src/**/*.ts', 'src/api/a.ts', false],
    ['src/**/*.ts', 'src/api', false],
    ['src/*', 'src/api/a.ts', false],
    ['src/{a,b}.ts', 'src/b.ts', false],
    ['src/**', 'src/api/*.ts', false],
    ['app/(shop)/[id]/*.tsx', 'app/(shop)/[id]/page.tsx', false],
    ['src/a', 'src/api/a.ts', true],
    ['src/**/*.css', 'src/a.ts', true],
    ['src/api/**', 'src/web/**', true],
    ['app/[id]/page.tsx', 'app/[slug]/page.tsx', true],
    ['', 'a.ts', true],
  ])('%s and %s run together: %s', (ours, theirs, together) => {
    const tasks = [task('a', [], { files: [ours] }), task('b', [], { files: [theirs] })];
    expect(nextTasks(tasks, {}, 2)).toHaveLength(together ? 2 : 1);
    expect(nextTasks(tasks.toReversed(), {}, 2)).toHaveLength(together ? 2 : 1);
  });

  test('a failure dooms what depends on it, at any depth', () => {
    const tasks = [task('c', ['b']), task('b', ['a']), task('a'), task('d')];
    expect(ids(blockedTasks(tasks, { a: 'failed' }))).toEqual(['c', 'b']);
  });

  test('in any order of events, a task starts exactly when it may, and every task ends', () => {
    const event = fc.record({ pick: fc.nat(), to: fc.constantFrom('completed', 'completed', 'failed', 'held') });
    const holds = (tasks, workers, events) => {
      const states = Object.fromEntries(tasks.map(({ id }) => [id, 'waiting']));
      const among = (...wanted) => tasks.filter(({ id }) => wanted.includes(states[id]));
      const mayStart = ({ id, depends_on, files }) =>
        states[id] === 'waiting' &&
        among('running').length < workers &&
        depends_on.every((other) => states[other] === 'completed') &&
        !among('running', 'held').some((other) => other.files.some((file) => files.includes(file)));

      for (let step = 0; ; step++) {
        for (const { id } of blockedTasks(tasks, states)) states[id] = 'doomed';
        for (const starting of nextTasks(tasks, states, workers)) {
          expect(mayStart(starting)).toBe(true);
          states[starting.id] = 'running';
        }
        expect(tasks.filter(mayStart)).toEqual([]);
        const live = among('running', 'held');
        if (live.length === 0) break;
        const { pick, to } = events[step] ?? { pick: 0, to: 'completed' };
        states[live[pick % live.length].id] = to;
      }
      expect(among('waiting')).toEqual([]);
      for (const { depends_on } of among('doomed')) {
        expect(depends_on.some((id) => ['failed', 'doomed'].includes(states[id]))).toBe(true);
      }
    };
    const events = fc.array(event, { maxLength: 30, size: 'max' });
    fc.assert(fc.property(graphs, fc.integer({ min: 1, max: 5 }), events, holds), { seed: 1, numRuns: 300 });
  });
});
