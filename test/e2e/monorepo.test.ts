import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { finish, steps } from '../../playground/model/steps.ts';
import { serveGit } from '../support/git-http.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { startRegistry } from '../support/registry.ts';
import { makeRemote } from '../support/remote.ts';
import { bash, write } from '../support/shop.ts';
import { startTeam } from '../support/team.ts';
import { put } from '../workspace/sandbox-fixture.ts';

const GIT_TOKEN = 'dummy-git-token-0123456789';
const PNPM = fileURLToPath(new URL('../../node_modules/pnpm', import.meta.url));
const json = JSON.stringify;
const run = promisify(execFile);

const PLAN = `# Task plan

### Phase 1: Charge tax on invoices
- [ ] Add tax in packages/web/total.js and ledger/tax.py
- **Done when:** \`cd ledger && ../.venv/bin/python -m unittest test_tax\` exits 0
`;

const TEST_TAX = `import os, subprocess, unittest
import tax

def sql(database, text):
    url = os.environ["TEST_POSTGRES"] + "/" + database
    return subprocess.check_output(["psql", "-XAtc", text, url], text=True).strip()

class Tax(unittest.TestCase):
    def test_in_the_database(self):
        name = os.environ["TEAM_WORKSPACE_ID"]
        sql("postgres", "drop database if exists " + name)
        sql("postgres", "create database " + name)
        self.assertEqual(sql(name, tax.QUERY % 100), "120")
`;

const monorepo = (registry) => ({
  'task_plan.md': PLAN,
  '.gitignore': 'node_modules/\n.venv/\n__pycache__/\n',
  '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n',
  '.npmrc': `registry=${registry.url}\n`,
  'package.json': json({ private: true, scripts: { test: 'node packages/web/test.js' } }),
  'pnpm-workspace.yaml': 'packages: [packages/*]\n',
  'packages/price/package.json': json({ name: 'price', version: '1.0.0' }),
  'packages/price/index.js': 'exports.price = (line) => line.cents * line.count;\n',
  'packages/web/package.json': json({ name: 'web', dependencies: { price: 'workspace:*', '@shop/round': '1.0.0' } }),
  'packages/web/total.js': "exports.total = (line) => require('price').price(line);\n",
  'packages/web/test.js': `const { equal } = require('node:assert');
const read = (path) => require('node:fs').readFileSync(path, 'utf8');
equal(require('./total.js').total({ cents: 33, count: 3 }), 119);
equal(read('vendor/theme/colour.txt'), 'teal');
equal(read('assets/rates.bin'), 'rate 20');
`,
  Makefile: 'test:\n\tcd ledger && ../.venv/bin/python -m unittest\n',
  'ledger/tax.py': 'QUERY = "select %d"\n',
  'ledger/test_tax.py': TEST_TAX,
  'ledger/test_refund.py':
    'import unittest\n\nclass Refund(unittest.TestCase):\n    def test_refund(self):\n        self.fail("refunds are broken")\n',
  'assets/rates.bin': 'rate 19',
  'legacy.bat': '@echo off\r\necho old\r\n',
});

const REFUSE_UNSIGNED = `while read old new ref; do
  for commit in $(git rev-list $new --not --all); do
    git -c gpg.ssh.allowedSignersFile=signers verify-commit $commit || { echo "$commit is not signed" >&2; exit 1; }
  done
done`;

/** Publishes the private package, and pushes the monorepo with its lock file, submodule and LFS file. */
async function pushMonorepo({ root, remote }, registry, env) {
  const { colleague, cloneDir } = remote;
  const files = monorepo(registry);
  const pnpm = (cwd, ...args) => run('pnpm', args, { cwd, env: { ...env, HOME: root } });
  put(root, { '.npmrc': `//127.0.0.1:${registry.port}/:_authToken=${registry.token}\n` });
  put(join(root, 'round'), {
    '.npmrc': files['.npmrc'],
    'package.json': json({ name: '@shop/round', version: '1.0.0' }),
    'index.js': 'module.exports = Math.round;\n',
  });
  await pnpm(join(root, 'round'), 'publish', '--no-git-checks');
  put(cloneDir, files);
  await pnpm(cloneDir, 'install', '--lockfile-only');

  put(root, { 'theme/README': '' });
  const theme = makeRemote(join(root, 'theme'), { 'colour.txt': 'teal' });
  colleague('-c', 'protocol.file.allow=always', 'submodule', 'add', theme.dir, 'vendor/theme');
  colleague('config', '-f', '.gitmodules', 'submodule.vendor/theme.url', '../theme/remote.git');
  theme.commit('main', { 'colour.txt': 'past the pinned commit' });
  colleague('lfs', 'install', '--local');
  remote.commit('trunk', {}, 'Start');
}

test('a monorepo with a private registry, a database, a submodule, LFS, a red main and signed commits', async () => {
  const script = steps(
    bash('cat assets/rates.bin vendor/theme/colour.txt; echo " [$NPM_TOKEN]"; env; cat .npmrc ~/.npmrc'),
    bash('cd ledger && ../.venv/bin/python -m unittest test_tax'),
    write('ledger/tax.py', 'QUERY = "select %d * 120 / 100"\n'),
    write(
      'packages/web/total.js',
      "exports.total = (line) => require('@shop/round')(require('price').price(line) * 1.2);\n",
    ),
    bash('echo red > vendor/theme/colour.txt'),
    bash(`printf 'rate 20' > assets/rates.bin; printf '\\0\\377' > logo.png; ln -s ledger books
      echo true > 'prüfen 税.sh'; chmod +x prüfen*; sed -i s/old/new/ legacy.bat; pnpm test`),
    finish({ summary: 'Invoices left out the tax, so both totals now add 20%.' }),
  );
  const team = await startTeam({ files: {}, defaultBranch: 'trunk', script, start: false });
  const { root, remote, slack, model } = team;
  const stopping = async (starting, stop = 'stop') => {
    const server = await starting;
    onTestFinished(() => server[stop]());
    return server;
  };
  const [registry, postgres, host] = await Promise.all([
    stopping(startRegistry(join(root, 'registry'))),
    stopping(startPostgres()),
    stopping(serveGit({ root, token: GIT_TOKEN }), 'close'),
  ]);
  // The operator's own install of pnpm: the sandbox does not show the bot's dependencies.
  cpSync(PNPM, join(root, 'tools/lib/pnpm'), { recursive: true });
  put(root, { 'tools/bin/pnpm': `#!/bin/sh\nexec node ${root}/tools/lib/pnpm/bin/pnpm.cjs "$@"\n` }, 0o755);
  const PATH = `${root}/tools/bin:${process.env.PATH}`;
  await pushMonorepo(team, registry, { PATH, npm_config_update_notifier: 'false' });

  await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(root, 'key')]);
  writeFileSync(join(remote.dir, 'signers'), `crew@example.com ${readFileSync(join(root, 'key.pub'))}`);
  remote.hook('pre-receive', REFUSE_UNSIGNED);
  expect(() => remote.commit('unsigned', { 'notes.txt': '' })).toThrow('is not signed');

  const database = `postgres://team@127.0.0.1:${postgres.port}`;
  const shop = {
    setup: [
      `echo "//127.0.0.1:${registry.port}/:_authToken=$NPM_TOKEN" > ~/.npmrc`,
      'pnpm install --frozen-lockfile',
      'python3 -m venv --without-pip .venv',
    ],
    services: [registry.port, postgres.port],
    env: { TEST_POSTGRES: database },
    setup_env: { NPM_TOKEN: 'SHOP_NPM_TOKEN' },
    submodules: [`${host.url}/theme/remote.git`],
    author: { name: 'Crew', email: 'crew@example.com' },
    signing: { format: 'ssh', key: 'key' },
    commit_message: 'feat({phase}): {goal}\n\n{summary}',
  };
  writeFileSync(join(root, 'team.yml'), stringify({ repositories: { shop } }));
  await team.start({
    PATH,
    TEAM_CONFIG: join(root, 'team.yml'),
    TEAM_REPO: `${host.url}/remote.git`,
    TEAM_GIT_TOKEN: GIT_TOKEN,
    SHOP_NPM_TOKEN: registry.token,
  });

  await slack.command('dispatch 1');
  const spec = slack.textOf(await team.approve('before_subagent_dispatch'));
  for (const command of ['pnpm install --frozen-lockfile', 'pnpm test', 'make test'])
    expect(spec).toContain(`$ ${command}`);

  const waiver = slack.textOf(await team.approve('waive_failing_check'));
  expect(waiver).toMatch(
    /make test[\s\S]*with this work[\s\S]*refunds are broken[\s\S]*failures=1[\s\S]*starting commit[\s\S]*failures=2/,
  );
  const told = model.requests.map((request) => request.last);
  expect(told[1]).toContain('rate 19teal []');
  expect(told[2]).toContain("'100' != '120'");
  expect(told[5]).toContain('It is a submodule');
  expect(model.requests[6].results).toMatchObject([{ isError: false }]);
  expect(await query(`${database}/postgres`, "select 1 from pg_database where datname like 'ws%'")).toHaveLength(2);

  expect(slack.textOf(await team.approve('before_commit'))).toMatch(
    /make test.* failed, waived by[\s\S]*pnpm test.* passed/,
  );
  expect(await team.pushed('team/plan', 'progress.md', '**Status:** complete')).toMatch(
    /make test`: failed, as on the starting commit; waived by/,
  );
  expect(model.requests).toHaveLength(7);

  const changes = remote.git('-c', 'core.quotePath=false', 'diff', '--raw', 'trunk', 'team/plan').trim().split('\n');
  expect(changes.map((line) => line.replace(/^\S+ (\d+) .*\t/, '$1 '))).toEqual([
    '100644 assets/rates.bin',
    '120000 books',
    '100644 ledger/tax.py',
    '100644 legacy.bat',
    '100644 logo.png',
    '100644 packages/web/total.js',
    '100644 progress.md',
    '100755 prüfen 税.sh',
  ]);
  expect(remote.read('team/plan', 'legacy.bat')).toBe('@echo off\r\necho new\r\n');
  const binary = createHash('sha1').update('blob 2\0\0\xff', 'latin1').digest('hex');
  expect(remote.git('rev-parse', 'team/plan:logo.png').trim()).toBe(binary);
  const [, oid] = /oid sha256:(\w+)/.exec(remote.read('team/plan', 'assets/rates.bin'));
  expect(readFileSync(join(remote.dir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid), 'utf8')).toBe('rate 20');
  expect(remote.git('log', '--format=%an <%ae>%n%B', 'trunk..team/plan')).toContain(
    'Crew <crew@example.com>\nfeat(1): Charge tax on invoices\n\nInvoices left out the tax',
  );

  const said = json([slack.messages, slack.files, model.requests.map(({ body }) => body), team.bot.output()]);
  expect(said).not.toContain(registry.token);
  await expect(run('grep', ['-rlF', '-e', registry.token, team.env.TEAM_DATA_DIR])).rejects.toMatchObject({
    stdout: '',
  });
}, 300_000);
