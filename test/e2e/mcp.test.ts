import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call, calls, finish, steps } from '../../playground/model/steps.ts';
import { CLI } from '../support/bot.ts';
import { EVERYTHING, ledgerIn, serveEverything } from '../support/mcp.ts';
import { PLAN, runScript, SHOP, task } from '../support/shop.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const SECRET = 'tracker-9f8e7d6c5b4a';

const mcpTools = ({ body }) => body.tools.map(({ name }) => name).filter((name) => name.startsWith('mcp__'));
const turn = (team, index) => team.until(() => team.model.requests.find((request) => request.index === index));

function ledger() {
  const folder = mkdtempSync(join(tmpdir(), 'team-ledger-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = (name) => join(folder, name);
  const entry = { ...ledgerIn(folder), env_from: { LEDGER_KEY: 'TRACKER_KEY' }, safe: ['books.read'] };
  return {
    path,
    lines: (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8').trim().split('\n') : []),
    options: { repository: { mcp: { ledger: entry } }, env: { TRACKER_KEY: SECRET } },
  };
}

function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const doctor = ({ root, env }) =>
  new Promise((resolve) => {
    const options = { cwd: root, env: { PATH: process.env.PATH, HOME: join(root, 'home'), ...env } };
    execFile(process.execPath, [CLI, 'doctor'], options, (_, stdout) => resolve(stdout));
  });

test('over stdio, safe tools just run, and each call of another waits for a person, also under auto-approve', async () => {
  const tool = (name, input = {}) => call(`mcp__demo__${name}`, input);
  const plan = PLAN.replace('guide.md\n', 'guide.md\n- **Tools:** no mcp__demo__gzip-*\n');
  const team = await startTeam({
    files: { ...SHOP, 'task_plan.md': plan },
    env: { TRACKER_KEY: SECRET },
    repository: { mcp: { demo: { ...EVERYTHING, env_from: { KEY: 'TRACKER_KEY' }, safe: ['echo', 'get-env'] } } },
    script: steps(
      calls(tool('get-env'), tool('echo', { message: 'word '.repeat(10_000) }), tool('gzip-file-as-resource')),
      calls(tool('get-sum', { a: 20, b: 22 }), tool('get-sum', { a: 20, b: 22 })),
      finish({ status: 'blocked' }),
    ),
  });
  await team.slack.command('dispatch 3 --auto-approve');
  expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).toMatch(/Tools:.*Grep.*mcp__demo/);

  const card = team.slack.textOf(await team.approve('before_mcp_call'));
  expect(card).toMatch(/mcp__demo__get-sum.*"a": 20,\s+"b": 22/s);
  expect(team.model.requests).toHaveLength(2);
  expect(mcpTools(team.model.requests[0])).toContain('mcp__demo__get-sum');
  expect(mcpTools(team.model.requests[0])).not.toContain('mcp__demo__gzip-file-as-resource');
  const [environment, long, denied] = team.model.requests[1].results;
  expect(JSON.parse(environment.content)).toMatchObject({ KEY: '[redacted]' });
  expect(environment.content).not.toMatch(/SLACK|ANTHROPIC|TRACKER|TEAM_/);
  expect(long.content).toMatch(/characters left out\. All 1 lines are in /);
  expect(long.content.length).toBeLessThan(31_000);
  expect(denied).toEqual({ isError: true, content: 'You have no tool mcp__demo__gzip-file-as-resource.' });

  await team.reject('before_mcp_call');
  expect((await turn(team, 2)).results).toEqual([
    { isError: false, content: 'The sum of 20 and 22 is 42.' },
    { isError: true, content: expect.stringContaining('did not run. A person rejected it') },
  ]);
  await team.pushed('team/plan', 'progress.md', 'mcp__demo__get-sum');
});

test('over HTTP, a server that goes down gives a result, and is used again once it is back', async () => {
  let server = await serveEverything();
  onTestFinished(() => server.stop());
  const echo = call('mcp__demo__echo', { message: 'hello' });
  const team = await dispatched('3', {
    env: { TRACKER_KEY: SECRET },
    repository: { mcp: { demo: { url: server.url, token_from: 'TRACKER_KEY', safe: ['echo'] } } },
    script: steps(
      echo,
      () => server.stop().then(() => echo),
      async () => {
        server = await serveEverything(server.port);
        return call('mcp__demo__get-sum', { a: 1, b: 2 });
      },
      finish(),
    ),
  });
  await team.approve('before_mcp_call');
  await turn(team, 3);
  expect(team.model.requests.flatMap(({ results }) => results.map(({ content }) => content))).toEqual([
    'Echo: hello',
    expect.stringMatching(/^This call did not run\. The MCP server demo could not be reached\. .*ECONNREFUSED/),
    'The sum of 1 and 2 is 3.',
  ]);
  expect(new Set(server.headers.map(({ authorization }) => authorization))).toEqual(new Set([`Bearer ${SECRET}`]));
});

test('a call that a crash cut short is repeated only on a new approval, and no process is left', async () => {
  const { options, lines, path } = ledger();
  const script = steps(call('mcp__ledger__pay', { to: 'printer' }), call('mcp__ledger__books_read', {}), finish());
  const team = await dispatched('3', { ...options, script });
  await team.checkpoint('before_mcp_call');
  expect(lines('calls')).toEqual([]);
  await team.approve('before_mcp_call');
  await team.until(() => lines('calls').length === 1);
  expect(lines('pids').map(isAlive)).toEqual([true, true]);
  await team.bot.stop('SIGKILL');
  await team.until(() => !lines('pids').some(isAlive));

  writeFileSync(path('closed'), '');
  await team.start();
  expect(team.slack.textOf(await team.checkpoint('before_mcp_call'))).toContain('may already have taken effect');
  expect(lines('calls')).toHaveLength(1);
  await team.approve('before_mcp_call');
  const last = await turn(team, 2);
  expect(lines('calls')).toEqual(['pay {"to":"printer"}', 'pay {"to":"printer"}']);
  expect(last.last).toContain('no longer on offer');
  expect(last.body.tools).toEqual(team.model.requests[0].body.tools);
  await team.bot.stop('SIGTERM');
  await team.until(() => !lines('pids').some(isAlive));
});

test('a server that cannot start fails the doctor, and gives a card with the cause and Retry', async () => {
  const { options, path } = ledger();
  writeFileSync(path('broken'), '');
  const team = await dispatched('3', { ...options, script: finish() });
  const cause = /ledger could not be started\. It exited with code 3\..*The ledger refused \[redacted\]/s;
  expect(team.slack.textOf(await team.offered('Retry'))).toMatch(cause);
  expect(await doctor(team)).toMatch(cause);
  expect(team.model.requests).toEqual([]);

  rmSync(path('broken'));
  await team.press('Retry');
  expect(mcpTools(await turn(team, 0))).toEqual(['mcp__ledger__pay', 'mcp__ledger__books_read']);
  expect(await doctor(team)).toContain('ok    MCP server ledger of shop');
});

test('in a run, workers get every tool and the others only the safe ones, with no further card', async () => {
  const { options, lines } = ledger();
  const team = await running('Write a note', { ...options, script: runScript([task('a')]) });
  await team.checkpoint('before_commit');
  const offered = team.model.requests.map((request) => [request.phaseId.replace(/^\w+-/, ''), mcpTools(request)]);
  const safe = ['mcp__ledger__books_read'];
  expect(Object.fromEntries(offered)).toEqual({
    explore: safe,
    plan: safe,
    'task-a': ['mcp__ledger__pay', ...safe],
    'verify-1': safe,
  });
  expect(lines('pids')).toHaveLength(2);
});
