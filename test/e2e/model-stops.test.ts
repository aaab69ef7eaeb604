import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { call, finish, say, steps } from '../../playground/model/steps.ts';
import { sqliteFile } from '../../src/config/storage.ts';
import { addsTotal, PLAN, SHOP, TOTAL, write } from '../support/shop.ts';
import { dispatched, startTeam } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);
const look = call('Read', { file_path: 'findings.md' });
const hangs = { ...say('Thinking it over'), fault: { kind: 'stall' } };
const lastRequest = (team) => team.model.requests.at(-1);

test('an agent whose replies kept breaking off continues with an answer, and has as many tries again', async () => {
  const cut = { text: 'So far', stop: 'max_tokens' };
  const team = await dispatched('2', { script: steps(...Array(7).fill(cut), addTotal, finish()) });
  expect(team.slack.textOf(await team.asked('Q1'))).toContain('kept breaking off');
  expect(team.model.requests).toHaveLength(4);
  await team.reply('Write less at a time');
  await team.checkpoint('before_commit');
  expect(team.model.requests[4].last).toContain('Write less at a time');
});

test('an agent whose time is spent still reads an answer', async () => {
  const files = { ...SHOP, 'task_plan.md': PLAN.replace('- **Done when:**', '- **Budget:** 1 second\n$&') };
  const answers = finish({ status: 'partial', summary: 'The totals are missing.' });
  const script = (turn) => (turn.last.includes('What is left?') ? answers : hangs);
  const team = await dispatched('2', { files, script });
  await team.asked('Q1');
  await team.reply('What is left?');
  expect(team.slack.textOf(await team.asked('Q2'))).toContain('The totals are missing.');
});

test('after a refusal the reason is shown, and the agent starts afresh on another model with its work', async () => {
  const refusal = { category: 'cyber', explanation: 'This looks like an exploit.' };
  const refuses = steps(addTotal, { text: 'The payload is', stop: 'refusal', refusal });
  const team = await dispatched('2', { script: (turn) => (/sonnet/.test(turn.body.model) ? refuses : finish()) });
  expect(team.slack.textOf(await team.asked('Q1'))).toMatch(/This looks like an exploit.*cyber.*claude-opus/);
  await team.reply('It is only an invoice');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(lastRequest(team)).toMatchObject({ index: 0, first: expect.stringContaining('It is only an invoice') });
  expect(lastRequest(team).first).not.toContain('The payload is');
});

test('Retry uses the model that the operator has corrected', async () => {
  const fault = { kind: 'http', status: 403, type: 'permission_error' };
  const script = (turn) => (turn.body.model === 'claude-sonnet-5-6' ? { fault } : addsTotal);
  const team = await dispatched('2', { script, config: { models: { sonnet: 'claude-sonnet-5-6' } } });
  expect(team.slack.textOf(await team.offered('Retry'))).toContain('name another model in team.yml');
  team.configure((settings) => Object.assign(settings.models, { sonnet: 'claude-sonnet-5-5' }));
  await team.restart();
  await team.press('Retry');
  await team.checkpoint('before_commit');
});

test('a conversation that the API no longer takes is replaced by a recap', async () => {
  const message = 'messages.1.content.0: Invalid `signature` in `thinking` block';
  const fault = { kind: 'http', status: 400, type: 'invalid_request_error', message };
  const script = (turn) => (turn.first.includes('Write src/total.js') ? finish() : steps(addTotal, { fault }));
  const team = await dispatched('2', { script });
  await team.checkpoint('before_commit');
  expect(team.model.requests).toHaveLength(3);
});

test('every stream that a gateway cuts counts against the cap', async () => {
  // One dollar, at the default price of the sonnet tier.
  const usage = { input_tokens: 500_000, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
  const script = () => ({ ...addTotal, usage, fault: { kind: 'drop' } });
  const team = await dispatched('2', { config: { caps: { run_usd: 2 } }, script });
  expect(team.slack.textOf(await team.checkpoint('spending_cap'))).toMatch(/has cost \$2\.0/);
  expect(team.model.requests).toHaveLength(2);
  team.model.script = addsTotal;
  await team.approve('spending_cap');
  await team.checkpoint('before_commit');
});

test('a reply that held a secret is stored without it, and the conversation continues', async () => {
  const team = await startTeam();
  const secret = team.env.SLACK_BOT_TOKEN;
  const leaks = { text: `With ${secret}`, ...call('Read', { file_path: 'findings.md', [secret]: true }) };
  team.model.script = steps(look, leaks, addTotal, finish());
  await team.slack.command('dispatch 2');
  await team.approve('before_subagent_dispatch');
  await team.checkpoint('before_commit');
  const { messages } = lastRequest(team).body;
  expect(JSON.stringify(messages)).not.toContain(secret);
  const openings = messages.filter(({ role }) => role === 'assistant').map(({ content }) => content[0].type);
  expect(openings).toEqual(['thinking', 'text', 'thinking']);
});

test('a conversation that was stored with a redacted thinking block continues', async () => {
  const team = await dispatched('2', { env: { DATABASE_URL: '' }, script: steps(look, addTotal, hangs) });
  await team.model.waitFor(({ index }) => index === 2);
  await team.bot.stop();
  const database = new Database(sqliteFile(team.env.TEAM_DATA_DIR));
  const redact = `update journal set entry = replace(entry, '"thinking":""', '"thinking":"It is [redacted]"') where seq = 1`;
  database.exec(redact);
  expect(database.prepare('select entry from journal where seq = 1').get().entry).toContain('[redacted]');
  database.close();
  team.model.script = steps(look, addTotal, look, finish());
  await team.start();
  await team.checkpoint('before_commit');
  expect(lastRequest(team).index).toBe(3);
});
