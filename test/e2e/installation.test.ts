import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { freePort } from '../support/ports.ts';
import { TOTAL, write } from '../support/shop.ts';
import { dispatched, startTeam } from '../support/team.ts';

/** The project's manifest, as someone would edit it. */
function editedManifest(from, to) {
  const folder = mkdtempSync(join(tmpdir(), 'manifest-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const manifestPath = join(folder, 'manifest.yml');
  writeFileSync(manifestPath, readFileSync('manifest.yml', 'utf8').replace(from, to));
  return { manifestPath };
}

test('over HTTP, a command, a form, a reply and clicks carry a dispatch to its push', async () => {
  const team = await startTeam({
    start: false,
    slack: editedManifest('socket_mode_enabled: true', 'socket_mode_enabled: false'),
    script: steps(finish({ status: 'blocked', questions: ['In cents?'] }), write('src/total.js', TOTAL), finish()),
  });
  const { slack } = team;
  const port = await freePort();
  await team.start({ SLACK_APP_TOKEN: '', SLACK_SIGNING_SECRET: slack.signingSecret, PORT: String(port) });
  await slack.deliverTo(`http://127.0.0.1:${port}/slack/events`);

  await slack.command('dispatch 2');
  await team.press('Edit', 'before_subagent_dispatch');
  await slack.submit(await team.until(() => slack.views.at(-1)), { Goal: 'Add totals over HTTP' });
  await team.until(() => slack.textOf(team.card()).includes('Add totals over HTTP'));
  await team.approve('before_subagent_dispatch');
  await team.asked('Q1');
  await team.reply('Yes, in cents.');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.read('team/plan', 'progress.md')).toContain('Yes, in cents.');
  expect(slack.socketCount()).toBe(0);
});

test('under another name, the command works and the bot never says /team', async () => {
  const team = await startTeam({ slack: editedManifest('/team', '/crew'), config: { command: '/crew' } });
  const { slack } = team;
  for (const text of ['help', 'dispatch', 'dispach 2', 'status', 'resume', 'repo']) {
    const before = slack.messages.length;
    await slack.command(`/crew ${text}`);
    await team.until(() => slack.messages.length > before);
  }
  await team.sees('/crew dispatch <phase>');
  await slack.command('/crew dispatch 2');
  await team.press('Cancel');
  await team.offered('Resume');
  expect(slack.dump()).not.toMatch(/\/team\b/);
});

test('`start` loads nothing of the playground', async () => {
  const team = await dispatched('2', { env: { NODE_DEBUG: 'esm' } });
  await team.checkpoint('before_commit');
  const files = [...new Set(team.bot.output().match(/dist\/[\w/-]+\.js/g))].filter((file) => existsSync(file));
  // The bundle names each source file in a comment.
  const loaded = files.flatMap((file) => readFileSync(file, 'utf8').match(/(?<=^\/\/ )(src|playground)\/.*/gm) ?? []);
  expect(loaded).toContain('src/slack/bot.ts');
  expect(loaded.filter((path) => path.startsWith('playground/'))).toEqual([]);
});
