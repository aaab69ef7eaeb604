import { expect, test } from 'vitest';
import { finish, say, steps } from '../../playground/model/steps.ts';
import { users } from '../../playground/slack/directory.ts';
import { service } from '../support/service.ts';
import { bash, runScript, SHOP, TOTAL, task, WRONG_TOTAL, write } from '../support/shop.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const SECRET = 'dummy-setup-secret-0123456789';
const withSecret = (repository) => ({
  repository: { ...repository, setup_env: { TOKEN: 'SHOP_TOKEN' } },
  env: { SHOP_TOKEN: SECRET },
});
const addTotal = write('src/total.js', TOTAL);

test('a failed setup stops before any model call and shows its output, and Retry starts it afresh', async () => {
  const { port, call } = await service((n, response) => response.writeHead(n === 1 ? 503 : 200).end());
  const setup = [`mkdir build && echo "using $TOKEN" && test -n "$TOKEN" && ${call('install')}`];
  const team = await dispatched('2', withSecret({ setup, services: [port] }));
  expect(team.slack.textOf(await team.offered('Retry'))).toMatch(/Setup failed[\s\S]*using \[redacted][\s\S]*503/);
  expect(team.model.requests).toEqual([]);
  await team.press('Retry');
  expect(team.slack.textOf(await team.checkpoint('before_commit'))).toContain('this setup command needs its secrets');
});

test.each(['dispatch 2 --agent explore', 'run Add totals'])(
  '`%s` finds a failing setup before its read-only agent starts',
  async (command) => {
    const team = await startTeam({ repository: { setup: ['echo no compiler; false'] } });
    await team.slack.command(command);
    await team.approve('before_subagent_dispatch');
    expect(team.slack.textOf(await team.offered('Retry'))).toContain('no compiler');
    expect(team.model.requests).toEqual([]);
  },
);

test('setup and checks are proposed from the files, and run on a changed lock file', async () => {
  const manifest = (dependencies) =>
    JSON.stringify({ workspaces: [], dependencies, scripts: { test: 'node -e "require(\'tax\')"' } });
  const files = {
    ...SHOP,
    '.gitignore': 'node_modules/\n',
    'package.json': manifest({}),
    'package-lock.json': '{"lockfileVersion":3,"packages":{}}',
    'tax/package.json': '{"name":"tax","version":"1.0.0"}',
    'tax/index.js': '',
  };
  const team = await startTeam({ files, script: steps(bash('npm install --offline ./tax'), finish()) });
  await team.slack.command('dispatch 3');
  expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).toMatch(/\$ npm ci[\s\S]*\$ npm test/);
  expect(team.slack.textOf(await team.checkpoint('before_commit'))).toMatch(/npm test.* passed/);
});

test("setup has its secrets on every starting commit, and never on an agent's files", async () => {
  const { port, call, hits } = await service();
  const setup = [call('$(cat yarn.lock)/$(printf %s "$TOKEN" | wc -c)')];
  const relock = (turn) =>
    steps(write('yarn.lock', `after-${turn.phaseId}`), addTotal, say('HITL_CHECKPOINT: pause'), finish());
  const options = withSecret({ setup, checks: ['true'], services: [port] });
  const team = await dispatched('2-3', { ...options, files: { ...SHOP, 'yarn.lock': 'first' }, script: relock });
  for (const name of ['pause', 'before_commit', 'pause', 'before_commit']) await team.approve(name);
  await team.pushed('team/plan', 'yarn.lock', 'after-3');
  // For each phase: on its starting commit, when its agent continues, and for the deciding check.
  const ofPhase = (start, changed) => [`/${start}/${SECRET.length}`, `/${changed}/0`, `/${changed}/0`];
  expect(hits).toEqual([...ofPhase('first', 'after-2'), ...ofPhase('after-2', 'after-3')]);
});

test('an agent whose change breaks setup is told, and nobody is offered a waiver for that', async () => {
  const script = steps(
    write('yarn.lock', 'bad'),
    say('HITL_CHECKPOINT: pause'),
    bash('true'),
    finish(),
    write('yarn.lock', 'good again'),
    finish(),
  );
  const repository = {
    setup: ['grep good yarn.lock || { echo the lock is broken; false; }'],
    checks: ['grep again yarn.lock'],
  };
  const team = await dispatched('3', { files: { ...SHOP, 'yarn.lock': 'good' }, repository, script });
  await team.approve('pause');
  await team.checkpoint('before_commit');
  expect(team.model.requests[2].last).toMatch(/setup fails[\s\S]*the lock is broken/);
  expect(team.model.requests[4].last).toMatch(/Setup failed[\s\S]*the lock is broken/);
});

test('no check sways a later one, and one setup serves them all', async () => {
  const { port, call, hits } = await service();
  const clean = 'grep -x made build/tool && ! ls -A build ~ $TMPDIR | grep left';
  const checks = ['touch build/left ~/left $TMPDIR/left', `${clean} && echo more > build/tool`, clean];
  const setup = [`mkdir build && echo made > build/tool && ${call('setup')}`];
  const team = await dispatched('2', { repository: { setup, checks, services: [port] } });
  expect(team.slack.textOf(await team.checkpoint('before_commit')).match(/✅ .* passed/g)).toHaveLength(4);
  // For the agent's workspace, and for the fresh clone.
  expect(hits).toHaveLength(2);
});

test('with no setup, a check still finds nothing of the one before it', async () => {
  const checks = ['touch ~/left && echo >> src/price.js', 'test ! -e ~/left && git diff --quiet HEAD -- src/price.js'];
  const team = await dispatched('2', { repository: { checks } });
  expect(team.slack.textOf(await team.checkpoint('before_commit')).match(/✅ .* passed/g)).toHaveLength(3);
});

test('only those whom the operator names can always allow a host, and then no run asks again', async () => {
  const proxy = await service();
  const team = await dispatched('2', {
    repository: { setup: ['curl -fsS http://registry.example.com/'] },
    config: { approvers: { always_allow: [users.colleague] } },
    env: { HTTP_PROXY: `http://127.0.0.1:${proxy.port}`, NO_PROXY: '127.0.0.1' },
  });
  const always = 'Always allow for this repository';
  await team.slack.click(await team.offered(always), always);
  await team.until(() => team.slack.messages.some((message) => message.ephemeralTo === users.member));
  expect(proxy.hits).toEqual([]);
  await team.press(always, 'before_network_access', { user: users.colleague });
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  await team.ends();

  await team.slack.command('dispatch 3');
  await team.approve('before_subagent_dispatch');
  await team.model.waitFor((turn) => turn.phaseId === '3');
  expect(team.raised('before_network_access')).toHaveLength(1);
});

test("a running check is on the card with its time, outlasts the agent's budget, and is not repeated for its tree", async () => {
  const waiting = [];
  const { port, call, hits } = await service((_, response) => waiting.push(response));
  const config = { budget: { max_wall_seconds: 5 } };
  const script = steps(addTotal, finish(), finish());
  const team = await dispatched('2', { repository: { checks: [call('suite')], services: [port] }, config, script });
  await team.sees(/Checking: curl.*\b([6-9]|\d\d) ?s/);
  (await team.until(() => waiting[0])).end();
  await team.reject('before_commit');
  await team.pushed('team/plan', 'progress.md', '**Status:** blocked');
  await team.asked('Q1');
  await team.reply('Look again.');
  await team.checkpoint('before_commit');

  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.until(() => team.cards().length === 2 && team.card().text.includes('before_commit'));
  expect(team.slack.textOf(team.card())).toMatch(/suite.* passed/);
  expect(hits).toHaveLength(1);
});

test("a failure gives the agent what matters and the thread the whole log, and the phase's own check is never waived", async () => {
  const noisy = `for (let i = 0; i < 9000; i++) console.log(i === 4000 ? 'FAIL totals are wrong' : 'ok ' + i);\n${SHOP['test/total.js']}`;
  const team = await dispatched('2', {
    files: { ...SHOP, 'test/total.js': noisy },
    repository: { checks: ['node test/total.js'] },
    script: steps(write('src/total.js', WRONG_TOTAL), finish(), addTotal, finish()),
  });
  await team.checkpoint('before_commit');
  expect(team.model.requests[2].last).toContain('FAIL totals are wrong');
  expect(team.model.requests[2].last).not.toContain('ok 2000');
  const log = await team.until(() => team.slack.files.find((file) => file.name === 'output.log'));
  expect(String(log.content)).toContain('ok 2000\n');
  expect(team.raised('waive_failing_check')).toEqual([]);
});

const RED = 'for file in *.broken; do echo "FAIL $file in 0.$RANDOM s"; done; false';

test('a refused waiver sends the failure to the agent, and is not asked for again', async () => {
  const script = steps(addTotal, finish(), write('new.broken', ''), finish());
  const team = await dispatched('2', { files: { ...SHOP, 'old.broken': '' }, repository: { checks: [RED] }, script });
  await team.reject('waive_failing_check');
  await team.pushed('team/plan', 'progress.md', '**Status:** partial');
  expect(team.model.requests[2].last).toContain('FAIL old.broken');
  await team.asked('Q1');
  expect(team.raised('waive_failing_check')).toHaveLength(1);
});

test('a waiver holds for the failures that it showed, and the starting commit is checked again only for a new one', async () => {
  const { port, call, hits } = await service();
  const check = `test -e src/total.js || ${call('start')}; ${RED}`;
  const script = steps(
    write('src/total.js', WRONG_TOTAL),
    finish(),
    addTotal,
    finish(),
    write('new.broken', ''),
    finish(),
    bash('rm new.broken'),
    finish(),
  );
  const team = await dispatched('2', {
    files: { ...SHOP, 'old.broken': '' },
    repository: { checks: [check], services: [port] },
    script,
  });
  await team.approve('waive_failing_check');
  await team.reject('before_commit');
  await team.pushed('team/plan', 'progress.md', '**Status:** blocked');
  await team.asked('Q1');
  expect(hits).toHaveLength(1);
  await team.reply('Add more.');
  await team.checkpoint('before_commit');
  expect(team.model.requests[6].last).toMatch(/New failures.*\n- new\.broken/);
  expect(team.raised('waive_failing_check')).toHaveLength(1);
  expect(hits).toHaveLength(2);
});

test('a run on a red main completes with a waiver on record, and no fix round', async () => {
  const team = await running('Write a file', {
    files: { ...SHOP, 'old.broken': '' },
    repository: { checks: [RED] },
    script: runScript([task('a')]),
  });
  await team.approve('waive_failing_check');
  await team.approve('before_commit');
  expect((await team.reaches('complete')).fix_loop.attempt).toBe(0);
  expect(team.record('verify-1.md')).toContain('waived by');
});
