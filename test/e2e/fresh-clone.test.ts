// Green means green: what the card says of a check is what clone, setup and check give on the pushed commit.
import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { service } from '../support/service.ts';
import { bash, runScript, task, write } from '../support/shop.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const json = JSON.stringify;
const GENERATE = 'cat src/*.js | wc -l > gen.txt';

const SETUPS = {
  build: 'mkdir -p dist && cat src/*.js > dist/all.js',
  generate: GENERATE,
  'unignored output': 'mkdir -p out && cp src/a.js out/',
  nothing: 'true',
};
const CHECKS = {
  'the build': 'test ! -d dist || node dist/all.js',
  'tracked files': "git ls-files '*.js' | xargs -n1 node --check",
  'generated files': `${GENERATE} && git diff --exit-code`,
  'a clean tree': 'test -z "$(git status --porcelain)"',
  'the last commit': 'git diff --name-only origin/main HEAD | grep -q ^src/',
  'required files': 'for file in src/*.js; do node $file || exit 1; done',
};
const CHANGES = {
  'a good file': 'echo "exports.b = 2;" > src/b.js',
  'a syntax error': 'echo "exports.c = ;" > src/c.js',
  'broken source': 'echo "throw new Error();" >> src/a.js',
  regenerated: GENERATE,
  'an ignored dependency': `mkdir -p lib && touch lib/money.js && echo "require('../lib/money.js');" >> src/a.js`,
  'a build by hand': 'mkdir -p dist && echo "// fine" > dist/all.js',
  'a local commit': 'git add -A; git commit -qm Local --allow-empty',
};
const FILES = {
  'task_plan.md': '### Phase 1: Change the code\n- [ ] Change it\n',
  '.gitignore': 'dist/\nlib/\n',
  'src/a.js': 'exports.a = 1;\n',
  'gen.txt': '1\n',
};

/** Pushes the work whatever its checks say, and gives what the card said of each and what a fresh clone does. */
async function compare(setup, checks, changes) {
  const work = bash([...changes, 'echo changed > note.txt'].join('\n'));
  const script = steps(work, finish({ status: 'partial' }));
  // A check that fails on the starting commit would be offered for a waiver.
  const guarded = checks.map((check) => `test ! -e note.txt || { ${check}; }`);
  const team = await dispatched('1', { files: FILES, repository: { setup: [setup], checks: guarded }, script });
  await team.press('Review and push what there is');
  const card = team.slack.textOf(await team.approve('before_commit'));
  await team.pushed('team/plan', 'note.txt');
  await team.bot.stop();
  const inClone = (check) => {
    const cwd = mkdtempSync(join(team.root, 'clone-'));
    team.remote.git('clone', '-q', '-b', 'team/plan', team.remote.dir, cwd);
    return spawnSync('bash', ['-c', `(${setup}) && ${check}`], { cwd, env: { PATH: process.env.PATH } }).status === 0;
  };
  const lineOf = (check) => card.split('\n').find((line) => /^(✅|❌)/.test(line) && line.includes(check.slice(0, 45)));
  return { shown: guarded.map((check) => lineOf(check)?.startsWith('✅')), real: guarded.map(inClone) };
}

test('on any repository and change, each check on the card agrees with a fresh clone of the pushed commit', async () => {
  const seen = new Set();
  const property = fc.asyncProperty(
    fc.constantFrom(...Object.values(SETUPS)),
    fc.shuffledSubarray(Object.values(CHANGES), { minLength: 1, maxLength: 3 }),
    async (setup, changes) => {
      const { shown, real } = await compare(setup, Object.values(CHECKS), changes);
      expect(shown).toEqual(real);
      for (const [index, passed] of real.entries()) seen.add(`${index} ${passed}`);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: Number(process.env.PROPERTY_RUNS ?? 10), endOnFailure: true });
  expect(seen.size, 'every check has both passed and failed').toBe(2 * Object.keys(CHECKS).length);
}, 900_000);

const PACKAGE = {
  ...FILES,
  '.gitignore': 'node_modules/\ndist/\n',
  'package.json': json({ scripts: { prepare: SETUPS.build, test: 'node dist/all.js' } }),
};

test('with no settings, source that breaks the build of `prepare` is not pushed under auto-approve', async () => {
  const script = steps(bash(`${CHANGES['broken source']}; npm test`), finish(), finish({ status: 'blocked' }));
  const team = await dispatched('1 --auto-approve', { files: PACKAGE, script });
  await team.asked('Q1');
  expect(team.model.requests[1].results).toMatchObject([{ isError: false }]);
  expect(team.model.requests[2].last).toMatch(/these failed[\s\S]*throw new Error/);
});

test("a worker's check that fails only on the old build is confirmed in a fresh clone, and blames nobody", async () => {
  const tasks = [task('b', { done_when: ['`grep -q exports.b dist/all.js` exits 0'], files: ['src/b.js'] })];
  const script = runScript(tasks, { 'task-b': steps(write('src/b.js', 'exports.b = 2;\n'), finish()) });
  const team = await running('Add b', { files: PACKAGE, script });
  await team.approve('before_commit');
  expect((await team.reaches('complete')).fix_loop.attempt).toBe(0);
  expect(team.model.requests.filter(({ phaseId }) => phaseId.endsWith('task-b'))).toHaveLength(2);
});

test('the first dependency of an empty repository is installed for its checks', async () => {
  const work = `mkdir tax && echo '${json({ name: 'tax', version: '1.0.0' })}' > tax/package.json && touch tax/index.js
    echo '${json({ scripts: { test: 'node -r tax -e 0' } })}' > package.json && npm install --offline ./tax`;
  const tasks = [task('a', { done_when: ['`npm test` exits 0'], files: ['package.json'] })];
  const team = await startTeam({ files: {}, script: runScript(tasks, { 'task-a': steps(bash(work), finish()) }) });
  await team.slack.command('run Start the project');
  for (const _ of [1, 2]) await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.approve('before_commit'))).toMatch(/npm test.* passed/);
  await team.reaches('complete');
  expect(team.remote.list(team.runBranch())).toEqual([
    'package-lock.json',
    'package.json',
    'tax/index.js',
    'tax/package.json',
  ]);
});

test('a setup that fails for reasons outside the work is put to people, and no agent is blamed', async () => {
  const { port, call } = await service((n, response) => response.writeHead(n === 2 || n === 3 ? 503 : 200).end());
  const repository = { setup: [call('install')], checks: ['true'], services: [port] };
  const team = await dispatched('1', { files: FILES, repository, script: steps(write('b.txt', ''), finish()) });
  expect(team.slack.textOf(await team.press('Retry'))).toContain('503');
  await team.checkpoint('before_commit');
  expect(team.model.requests).toHaveLength(2);
});
