import { renameSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { serveGit } from '../support/git-http.ts';
import { freePort } from '../support/ports.ts';
import { RECORDS } from '../support/rig.ts';
import { runScript, TOTAL, task, write } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { dispatched, running, startTeam } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);
const retryCard = async (team) => team.slack.textOf(await team.offered('Retry'));

/** Takes the remote away until the result is called. */
function takeDown({ remote }) {
  renameSync(remote.dir, `${remote.dir}.away`);
  return () => renameSync(`${remote.dir}.away`, remote.dir);
}

test('a remote that is down at each step of a dispatch is named, and Retry loses nothing', async () => {
  const asks = finish({ status: 'blocked', questions: ['Round it?'] });
  const team = await startTeam({ script: steps(addTotal, asks, finish()) });
  await team.slack.command('dispatch 2');
  await team.checkpoint('before_subagent_dispatch');

  // The agent needs no remote, but its Result does.
  let bringUp = takeDown(team);
  await team.approve('before_subagent_dispatch');
  expect(await retryCard(team)).toContain('remote.git was not found');
  bringUp();
  await team.press('Retry');
  await team.pushed('team/plan', 'progress.md', '**Status:** blocked');
  await team.asked('Q1');
  await team.reply('No.');
  await team.checkpoint('before_commit');
  await rests(team);

  // A new machine cannot rebuild the workspace. Its Retry does not help at first, and is offered again.
  await team.bot.stop();
  await team.wipeWorkspaces();
  bringUp = takeDown(team);
  await team.start();
  await team.approve('before_commit');
  await team.press('Retry');
  expect(await retryCard(team)).toContain('remote.git was not found');
  bringUp();
  await team.press('Retry');

  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  const progress = await team.pushed('team/plan', 'progress.md', 'No.');
  expect(progress.match(/(?<=\*\*Status:\*\* )\w+/g)).toEqual(['blocked', 'complete']);
  expect(team.model.requests).toHaveLength(3);
});

test('a run finishes while its records cannot be pushed, and Retry sends them all', async () => {
  const team = await startTeam({ script: runScript([task('a')]) });
  team.remote.hook('pre-receive', `read old new ref; [ $ref != refs/heads/${RECORDS} ]`);
  await team.slack.command('run Write a file');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  expect(await retryCard(team)).toContain('refused the push');
  await team.approve('before_commit');
  await team.pushed(team.runBranch, 'a.txt');
  await team.ends();
  const card = structuredClone(await team.offered('Retry'));
  team.remote.hook('pre-receive', null);
  await team.slack.click(card, 'Retry');
  await team.reaches('complete');
  expect(team.remote.list(RECORDS)).toContain(`.omc/handoffs/${team.runId()}/team-plan.md`);
  await team.until(() => !team.slack.messages.some((message) => team.slack.buttonsOf(message).includes('Retry')));
});

test('an expired token is named, and with a new one the approved work goes out', async () => {
  const team = await startTeam({ start: false });
  const host = await serveGit({ root: team.root, token: 'dummy-new-token-0123456789' });
  onTestFinished(host.close);
  const withToken = (TEAM_GIT_TOKEN) => team.start({ TEAM_REPO: `${host.url}/remote.git`, TEAM_GIT_TOKEN });
  await withToken('dummy-new-token-0123456789');
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');

  await team.bot.stop('SIGTERM');
  await withToken('dummy-old-token-0123456789');
  await team.approve('before_commit');
  expect(await retryCard(team)).toMatch(/did not accept the bot's credentials.*TEAM_GIT_TOKEN/);

  await team.bot.stop('SIGTERM');
  await withToken('dummy-new-token-0123456789');
  await team.press('Retry');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
});

test('a long outage of the model cancels a run with the reason, and Resume redoes nothing', async () => {
  let fault = { kind: 'http', status: 529, type: 'overloaded_error', retryAfterSeconds: 3600 };
  const script = runScript([task('a'), task('b', { depends_on: ['a'] })], {
    'task-b': steps(write('b.txt', 'b\n'), () => (fault ? { fault } : finish())),
  });
  const team = await running('Write two files', { script });
  expect(team.slack.textOf(await team.offered('Resume'))).toContain('The model API is overloaded or down');
  expect((await team.reaches('cancelled')).cancel.preserve_for_resume).toBe(true);

  fault = undefined;
  const before = team.model.requests.length;
  await team.press('Resume');
  await team.approve('before_commit');
  await team.reaches('complete');
  expect(team.remote.list(team.runBranch())).toEqual(expect.arrayContaining(['a.txt', 'b.txt']));
  const after = team.model.requests
    .slice(before)
    .map(({ phaseId, index }) => `${phaseId.replace(/^r\w+-/, '')} ${index}`);
  expect(after).toEqual(['task-b 1', 'verify-1 0']);
});

test('a silent socket fails readiness, and a reply typed meanwhile is picked up after the reconnect', async () => {
  const port = await freePort();
  const script = steps(addTotal, finish({ status: 'blocked', questions: ['Round it?'] }), finish());
  const team = await dispatched('2', { script, env: { TEAM_HEALTH_PORT: String(port) } });
  const readiness = async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).status;
  await team.asked('Q1');
  const reconnecting = team.slack.hold('apps.connections.open');
  team.slack.silenceSockets();
  void team.reply('No.');
  await reconnecting.reached;
  expect(await readiness()).toBe(503);
  reconnecting.release();
  await team.checkpoint('before_commit');
  expect(await readiness()).toBe(200);
  expect(team.model.requests[2].last).toContain('No.');
});
