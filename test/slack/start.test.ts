import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSlack as startStandIn } from '../../playground/slack/stand-in.ts';
import { checkSlack } from '../../src/slack/doctor.ts';
import { SlackStartError } from '../../src/slack/tokens.ts';
import { openOffice, settingsFor } from './office.ts';
import { asks } from './rows.ts';

test('a start that cannot work names the setting', async () => {
  const office = await openOffice({ stopped: true });
  const failure = async (settings) => {
    const error = await office.start(settings).catch((error) => error);
    expect(error).toBeInstanceOf(SlackStartError);
    return error.message;
  };
  expect(await failure({ botToken: 'xoxb-wrong' })).toMatch(/SLACK_BOT_TOKEN.*OAuth & Permissions/);
  const appToken = office.slack.env.SLACK_BOT_TOKEN;
  expect(await failure({ transport: { kind: 'socket', appToken } })).toMatch(/SLACK_APP_TOKEN.*connections:write/);
  office.slack.failNext('auth.test', { status: 503 });
  expect(await failure()).toContain('SLACK_API_URL');
  office.slack.violations.length = 0;
});

test('over HTTP, signed requests work and others are refused', async () => {
  const office = await openOffice({ stopped: true });
  const { slack } = office;
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  const { port } = taken.address();
  const transport = { kind: 'http', signingSecret: slack.signingSecret, port };
  await expect(office.start({ transport })).rejects.toThrow('PORT');
  await new Promise((resolve) => taken.close(resolve));
  await office.start({ transport });

  const url = `http://127.0.0.1:${port}/slack/events`;
  expect((await fetch(url, { method: 'POST', body: 'command=/team&text=help' })).status).toBe(401);
  expect((await fetch(`http://127.0.0.1:${port}/`)).status).toBe(404);
  await slack.deliverTo(url);
  const card = await office.seed();
  const [commit, question] = [await office.raise(asks.commit()), await office.raise(asks.question())];
  expect(await office.ask('status')).toContain('before_commit');
  await slack.click(card, 'Approve');
  await slack.reply(card.ts, 'EUR');
  expect([(await office.decision(commit)).choice, (await office.decision(question)).text]).toEqual(['approve', 'EUR']);
});

test('the doctor finds a missing scope, a wrong token and an unknown group', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'manifest-'));
  const manifestPath = join(dir, 'manifest.yml');
  writeFileSync(manifestPath, readFileSync('manifest.yml', 'utf8').replace(/.*- files:write\n/, ''));
  const [sound, lacking] = [await startStandIn(), await startStandIn({ manifestPath })];
  onTestFinished(async () => {
    await Promise.all([sound.stop(), lacking.stop()]);
    rmSync(dir, { recursive: true });
  });
  const problems = async (...given) =>
    (await checkSlack(settingsFor(...given))).flatMap(({ problem }) => problem ?? []);
  expect(await problems(sound)).toEqual([]);
  expect(await problems(lacking)).toEqual([expect.stringContaining('lacks files:write.')]);
  expect(await problems(sound, { botToken: 'xoxb-wrong' })).toEqual([expect.stringContaining('SLACK_BOT_TOKEN')]);
  expect(await problems(sound, { approvers: { groups: ['S0GONE'] } })).toEqual([
    expect.stringContaining('no_such_subteam'),
  ]);
});
