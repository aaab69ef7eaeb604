import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { users } from '../../playground/slack/directory.ts';
import { removeAfterKill } from '../support/bot.ts';
import { createDatabase } from '../support/postgres.ts';
import { bash, runScript, SHOP, TOTAL, task, write } from '../support/shop.ts';
import { startTeam } from '../support/team.ts';

const HOST = 'packages.example.com';
const TARBALL = `http://${HOST}/cents/-/cents-1.0.0.tgz`;
const REMEMBER = 'Approve and always allow hosts';
const dependencies = { cents: '1.0.0' };
const files = {
  ...SHOP,
  '.gitignore': 'node_modules/\n',
  'package.json': JSON.stringify({ dependencies, scripts: { test: 'node -e "require(\'cents\')"' } }),
  'package-lock.json': JSON.stringify({
    lockfileVersion: 3,
    packages: { '': { dependencies }, 'node_modules/cents': { version: '1.0.0', resolved: TARBALL } },
  }),
};

/** The company's proxy, which answers every request with the one package. */
async function startProxy() {
  const folder = mkdtempSync(join(tmpdir(), 'team-package-'));
  mkdirSync(join(folder, 'package'));
  writeFileSync(join(folder, 'package/package.json'), '{"name":"cents","version":"1.0.0"}');
  writeFileSync(join(folder, 'package/index.js'), '');
  const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: folder });
  rmSync(folder, { recursive: true });
  const hits = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    response.end(tarball);
  });
  server.on('connect', (_, socket) => socket.write('HTTP/1.1 200 OK\r\n\r\n', () => server.emit('connection', socket)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { hits, env: { HTTP_PROXY: `http://127.0.0.1:${server.address().port}`, NO_PROXY: '127.0.0.1' } };
}

test('approving the first card allows the hosts of the lock file, for that run only', async () => {
  const { hits, env } = await startProxy();
  const script = steps(bash(`curl -fsS -o /dev/null http://${HOST}/by-agent`), write('src/total.js', TOTAL), finish());
  const team = await startTeam({ files, env, script });
  await team.slack.command('dispatch 2');
  expect(team.slack.textOf(await team.checkpoint('before_subagent_dispatch'))).toContain(HOST);
  expect(hits).toEqual([]);
  await team.approve('before_subagent_dispatch');
  await team.approve('before_commit');
  await team.ends();
  expect(hits.join()).toMatch(/cents-1\.0\.0\.tgz.*by-agent/);
  expect(team.raised('before_network_access')).toEqual([]);

  await team.slack.command('dispatch 3');
  expect(team.slack.textOf(await team.checkpoint('before_subagent_dispatch'))).toContain(HOST);
});

test('one click approves a run and remembers its hosts, for those who may', async () => {
  const { hits, env } = await startProxy();
  const config = { approvers: { always_allow: [users.colleague] } };
  const team = await startTeam({ files, env, config, script: runScript([task('a')]) });
  await team.slack.command('run Write a');
  await team.slack.click(await team.offered(REMEMBER), REMEMBER);
  await team.until(() => team.slack.messages.some((message) => message.ephemeralTo === users.member));
  expect(hits).toEqual([]);
  await team.press(REMEMBER, 'before_subagent_dispatch', { user: users.colleague });
  expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).not.toContain(HOST);
  await team.approve('before_commit');
  await team.reaches('complete');

  await team.slack.command('dispatch 2');
  expect(team.slack.textOf(await team.checkpoint('before_subagent_dispatch'))).not.toContain(HOST);
  expect(team.raised('before_network_access')).toEqual([]);
});

test('a run that is picked up from git, and its follow-up, each ask for the hosts again', async () => {
  const { env } = await startProxy();
  const team = await startTeam({ files, env, script: runScript([task('a')], { 'followup-1': finish() }) });
  const approveHosts = async () =>
    expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).toContain(HOST);
  await team.slack.command('run Write a');
  await approveHosts();
  await team.checkpoint('before_subagent_dispatch');
  await team.slack.command('cancel');
  await team.reaches('cancelled');
  await team.offered('Resume');
  await team.bot.stop();
  await removeAfterKill(team.env.TEAM_DATA_DIR);
  if (team.env.DATABASE_URL) team.env.DATABASE_URL = await createDatabase(process.env.TEST_POSTGRES_URL);
  await team.start();

  await team.slack.command(`resume ${team.runId()}`);
  await team.until(() => team.cards().length === 2);
  await approveHosts();
  await team.approve('before_commit');
  await team.reaches('complete');
  await team.reply(`<@${users.bot}> Also write b`);
  await team.until(() => team.cards().length === 3);
  await approveHosts();
  await team.model.waitFor((turn) => turn.phaseId.endsWith('followup-1'));
  expect(team.raised('before_network_access')).toEqual([]);
});
