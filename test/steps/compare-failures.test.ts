import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compareFailures } from '../../src/steps/checks/compare-failures.ts';

/** One failure as each tool prints it. `n` stands for whatever changes from run to run: numbering, lines and times. */
const FORMATS = {
  TAP: (name, n) => `not ok ${n} - ${name}\n  ---\n  duration_ms: 0.${n}\n  ...`,
  Vitest: (name, n) => `   × ${name} ${n}ms\n FAIL  test/a.test.ts > ${name}\n ❯ test/a.test.ts:${n}:3`,
  Jest: (name, n) => `FAIL src/a.test.js (5.${n} s)\n  ● totals › ${name}\n\n    at (src/a.test.js:${n}:9)`,
  Mocha: (name, n) => `  ${n}) ${name}\n     AssertionError: expected 1 to equal 2`,
  Playwright: (name, n) => `  ✘  ${n} [chromium] › a.spec.ts:${n}:1 › ${name} (1.${n}s)`,
  'Playwright heading': (name, n) => `  ${n}) a.spec.js:${n}:3 › UI › ${name} `.padEnd(100, '─'),
  Bun: (name, n) => `(fail) totals > ${name} [0.${n}ms]`,
  pytest: (name, n) => `FAILED tests/test_a.py::${name} - assert <Cart at 0x7f${n}> is None`,
  'pytest -v': (name, n) => `tests/test_a.py::${name} FAILED    [ ${n % 100}%]`,
  unittest: (name, n) => `FAIL: ${name} (test_a.Totals.${name})\n  File "test_a.py", line ${n}, in ${name}`,
  Go: (name, n) => `--- FAIL: ${name} (0.${n}s)\n    a_test.go:${n}: got 1\nFAIL\tshop/cart\t0.${n}s`,
  Cargo: (name, n) => `test cart::${name} ... FAILED\nthread 'cart' panicked at src/lib.rs:${n}:5:`,
  nextest: (name, n) => `        FAIL [   0.${n}s] shop cart::${name}`,
  Maven: (name, n) => `[ERROR]   CartTest.${name}:${n} expected: <1> but was: <2>`,
  Gradle: (name, n) => `CartTest > ${name}() FAILED\n    AssertionFailedError at CartTest.java:${n}`,
  dotnet: (name, n) => `  Failed Shop.CartTests.${name} [${n} ms]`,
  RSpec: (name, n) => `rspec ./spec/a_spec.rb:${n} # Cart ${name}`,
  Minitest: (name, n) => `  ${n}) Failure:\nCartTest#test_${name} [test/a.rb:${n}]:`,
  PHPUnit: (name, n) => `${n}) CartTest::${name}\nFailed asserting that 1 is 2.`,
  CTest: (name, n) => `\t  ${n} - ${name} (Failed)`,
  tsc: (name, n) => `src/a.ts(${n},3): error TS2304: Cannot find name '${name}'.`,
  ESLint: (name, n) => `  ${n}:7  error  '${name}' is never used  no-unused-vars`,
  Ruff: (name, n) => `a.py:${n}:1: F401 \`${name}\` imported but unused`,
  Prettier: (name) => `[warn] src/${name}.js`,
  'pnpm -r': (name, n) => `packages/cart test: not ok ${n} - ${name}`,
  'colours and CRLF': (name) => `\u001b[31m✖ ${name}\u001b[39m\r`,
};
const OLD = Array.from({ length: 300 }, (_, i) => `old_${i}`);

describe.each(Object.entries(FORMATS))('%s', (_, format) => {
  const log = (names, shift) => `${names.map((name, i) => format(name, i + shift)).join('\n')}\nExit code 1.`;

  test('one new failure among many old ones is named, even when another was fixed', () => {
    const { kind, report } = compareFailures(log(OLD.with(150, 'rounds_up'), 7), log(OLD, 1));
    expect(kind).toBe('worse');
    expect(report).toMatch(/^New failures.*\n- .*rounds_up/);
    expect(report).not.toContain('old_');
  });

  test('fewer failures, in another order and at other lines and times, are nothing new', () => {
    expect(compareFailures(log(OLD.slice(1).reverse(), 7), log(OLD, 1))).toEqual({ kind: 'alike', differences: [] });
  });
});

test.each(['tap', 'spec'])('the real output of node --test as %s', (reporter) => {
  const folder = mkdtempSync(join(tmpdir(), 'team-failures-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const run = (tests) => {
    const lines = Object.entries(tests).map(([name, ok]) => `test('${name}', () => assert.ok(${ok}));`);
    const head = "const test = require('node:test'), assert = require('node:assert');";
    writeFileSync(join(folder, 'a.test.js'), [head, ...lines].join('\n'));
    const args = ['--test', `--test-reporter=${reporter}`];
    return spawnSync(process.execPath, args, { cwd: folder, encoding: 'utf8' }).stdout;
  };
  const start = run({ old: false, totals: true });
  expect(compareFailures(run({ added: true, old: false, totals: true }), start)).toEqual({
    kind: 'alike',
    differences: [],
  });
  expect(compareFailures(run({ old: false, totals: false }), start).report).toMatch(/^New failures.*\n- totals\n/);
});

test.each([
  ['# fail 1', '# fail 2'],
  ['Tests: 1 failed, 9 passed', 'Tests: 2 failed, 8 passed'],
  ['FAILED (failures=1)', 'FAILED (failures=1, errors=1)'],
  ['9 examples, 1 failure', '9 examples, 2 failures'],
])('a second failure of the same name shows in the summary "%s"', (before, after) => {
  const { kind, report } = compareFailures(`✖ works\n✖ works\n${after}`, `✖ works\n${before}`);
  expect([kind, report]).toEqual(['worse', expect.stringContaining(after)]);
});

test('a second error with the same words is new', () => {
  const error = FORMATS.tsc('total', 3);
  expect(compareFailures(`${error}\n${error}`, error).kind).toBe('worse');
});

test.each([
  ['an unknown format', 'case 1 is off\ncase 2 is off', 'case 1 is off', 'case 2 is off'],
  ['another reason', '✖ old\nTypeError: x is null', '✖ old\nAssertionError: 1 != 2', 'TypeError: x is null'],
  ['a crash before the tests', 'Segmentation fault', '✖ old\n# fail 1', 'Segmentation fault'],
])('what differs in %s is left to a person', (_, work, start, line) => {
  expect(compareFailures(work, start)).toEqual({ kind: 'alike', differences: [line] });
});
