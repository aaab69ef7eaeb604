import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { webApi } from '@slack/bolt';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { asTyped, control, decodeEntities } from '../../playground/slack/markup.ts';
import { startSlack } from '../../playground/slack/stand-in.ts';

async function start(options = {}) {
  const slack = await startSlack(options);
  onTestFinished(() => slack.stop());
  const client = new webApi.WebClient(slack.env.SLACK_BOT_TOKEN, {
    slackApiUrl: slack.env.SLACK_API_URL,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    logger: { debug() {}, info() {}, warn() {}, error() {}, getLevel: () => 'error' },
  });
  const channel = slack.channels.main;
  const post = (args = {}) => client.chat.postMessage({ channel, text: 'Card', ...args });
  return { slack, client, channel, post };
}

async function manifestWithout(...entries) {
  const folder = await mkdtemp(join(tmpdir(), 'manifest-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const lines = (await readFile('manifest.yml', 'utf8')).split('\n');
  const kept = lines.filter((line) => !entries.some((entry) => line.includes(`- ${entry}`)));
  await writeFile(join(folder, 'manifest.yml'), kept.join('\n'));
  return join(folder, 'manifest.yml');
}

test("an attached file takes the token, and a person's private channels are listed only where the bot is", async () => {
  const { slack, client } = await start();
  const { message } = await slack.reply(undefined, '', { file: { name: 'a b.log', content: 'Line' } });
  const get = (headers) => fetch(message.files[0].stored.url_private, { headers, redirect: 'manual' });
  expect(await (await get({ authorization: `Bearer ${slack.env.SLACK_BOT_TOKEN}` })).text()).toBe('Line');
  expect((await get({})).status).toBe(302);

  const query = { user: slack.users.member, types: 'private_channel' };
  expect((await client.users.conversations(query)).channels).toHaveLength(1);
  slack.setBotInvited(slack.channels.private, false);
  expect((await client.users.conversations(query)).channels).toEqual([]);
});

const x = (length) => 'x'.repeat(length);
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const plain = (text) => ({ type: 'plain_text', text });
const section = (text, rest = {}) => ({ type: 'section', text: { type: 'mrkdwn', text, ...rest } });
const actions = (...buttons) => ({
  type: 'actions',
  elements: buttons.map((button) => ({ type: 'button', text: plain('Go'), ...button })),
});
const table = (rows) => ({ type: 'table', rows: rows.map((row) => row.map((text) => ({ type: 'raw_text', text }))) });
const task = (id) => ({ type: 'task_card', task_id: `t${id}`, title: 'Task', status: 'pending' });
const markdown = (text) => ({ type: 'markdown', text });

test.each([
  ['blocks', 50, (n) => times(n, () => ({ type: 'divider' }))],
  ['section text', 3000, (n) => [section(x(n))]],
  ['fields', 10, (n) => [{ type: 'section', fields: times(n, () => plain('a')) }]],
  ['field text', 2000, (n) => [{ type: 'section', fields: [plain(x(n))] }]],
  ['context elements', 10, (n) => [{ type: 'context', elements: times(n, () => plain('a')) }]],
  ['header', 150, (n) => [{ type: 'header', text: plain(x(n)) }]],
  ['buttons', 25, (n) => [actions(...times(n, () => ({})))]],
  ['button label', 75, (n) => [actions({ text: plain(x(n)) })]],
  ['button value', 2000, (n) => [actions({ value: x(n) })]],
  ['action id', 255, (n) => [actions({ action_id: x(n) })]],
  ['block id', 255, (n) => [{ type: 'divider', block_id: x(n) }]],
  ['markdown in all', 12_000, (n) => [markdown(x(6000)), markdown(x(n - 6000))]],
  ['plan tasks', 50, (n) => [{ type: 'plan', title: 'Plan', tasks: times(n, task) }]],
  ['table rows', 100, (n) => [table(times(n, () => ['a']))]],
  ['table columns', 20, (n) => [table([times(n, () => 'a')])]],
  ['table text', 10_000, (n) => [table([[x(n - 1), 'a']])]],
  ['text in all', 13_200, (n) => [...times(4, () => section(x(3000))), section(x(n - 12_000))]],
])('%s: %i is taken, and one more is refused', async (_name, limit, blocks) => {
  const { slack, post } = await start();
  await post({ blocks: blocks(limit) });
  await expect(post({ blocks: blocks(limit + 1) })).rejects.toThrow(/invalid_blocks|msg_blocks_too_long/);
  expect([slack.messages.length, slack.violations.length]).toEqual([1, 1]);
});

test.each([
  ['title', 24, (n) => ({ title: plain(x(n)) })],
  ['private metadata', 3000, (n) => ({ private_metadata: x(n) })],
  ['blocks', 100, (n) => ({ blocks: times(n, () => ({ type: 'divider' })) })],
  ['markdown blocks', 0, (n) => ({ blocks: times(n, () => markdown('a')) })],
])('modal %s: %i is taken, and one more is refused', async (_name, limit, fields) => {
  const { client } = await start();
  const open = (n) =>
    client.views.open({ trigger_id: 'none', view: { type: 'modal', title: plain('T'), blocks: [], ...fields(n) } });
  await expect(open(limit)).rejects.toThrow('invalid_trigger_id');
  await expect(open(limit + 1)).rejects.toThrow('invalid_arguments');
});

test.each([
  ['an empty text', [section('')], '/0/text/text'],
  ['an unknown key', [section('a', { emoji: true })], 'emoji'],
  ['a section with nothing', [{ type: 'section' }], 'text or fields'],
  ['no buttons', [actions()], '/0/elements'],
  ['mrkdwn in a header', [{ ...section('a'), type: 'header' }], '/0/text/type'],
  ['half an emoji', [section('🙂'.slice(0, 1))], 'surrogate'],
  ['a repeated action id', [actions({ action_id: 'a' }, { action_id: 'a' })], 'action_id "a" already exists'],
  ['a repeated block id', times(2, () => ({ type: 'divider', block_id: 'b' })), 'block_id "b" already exists'],
])('%s is refused, with the reason', async (_name, blocks, reason) => {
  const { slack, post } = await start();
  await expect(post({ blocks })).rejects.toThrow('invalid_blocks');
  expect(slack.violations).toEqual([expect.stringContaining(reason)]);
});

test('refusals that a correct app can meet are no violations', async () => {
  const { slack, client, channel, post } = await start();
  const { ts } = await post();
  await expect(client.auth.test({ token: 'xoxb-wrong' })).rejects.toThrow('invalid_auth');
  await expect(client.apps.connections.open()).rejects.toThrow('not_allowed_token_type');
  await expect(post({ channel: slack.channels.uninvited })).rejects.toThrow('not_in_channel');
  slack.setBotInvited(slack.channels.private, false);
  await expect(post({ channel: slack.channels.private })).rejects.toThrow('channel_not_found');
  slack.deleteMessage(slack.messages[0]);
  await expect(client.chat.update({ channel, ts, text: 'a' })).rejects.toThrow('message_not_found');
  slack.archive(channel);
  await expect(post()).rejects.toThrow('is_archived');
  await expect(client.chat.update({ channel, ts, text: 'a' })).rejects.toThrow('is_inactive');
  expect(slack.violations).toEqual([]);
});

test('scopes come from the manifest', async () => {
  const manifestPath = await manifestWithout('chat:write', 'groups:history', 'message.groups');
  const { slack, client, channel, post } = await start({ manifestPath });
  const { scopes } = (await client.auth.test()).response_metadata;
  expect([scopes.includes('commands'), scopes.includes('chat:write')]).toEqual([true, false]);
  await client.conversations.history({ channel });
  await expect(post()).rejects.toThrow('missing_scope');
  await expect(client.conversations.history({ channel: slack.channels.private })).rejects.toThrow('missing_scope');
  expect(slack.violations).toHaveLength(2);
  const { message } = await slack.reply(undefined, 'unheard', { channel: slack.channels.private });
  await expect(slack.redeliver(message)).rejects.toThrow('No event');
  await expect(startSlack({ manifestPath: await manifestWithout('groups:history') })).rejects.toThrow(
    'message.groups needs the scope groups:history',
  );
});

test('posting is limited in each channel, and Retry-After is long enough', async () => {
  const { slack, post } = await start({ rateScale: 0.01 });
  await post();
  const { retryAfter } = await post().catch((error) => error);
  await post({ channel: slack.channels.second });
  slack.advanceClock(retryAfter * 1000);
  await post();
  expect(slack.calls.map(({ error }) => error)).toEqual([undefined, 'ratelimited', undefined, undefined]);
  expect(slack.violations).toEqual([]);
});

test.each([
  [undefined, true],
  [Number.POSITIVE_INFINITY, false],
])('with rateScale %s, a burst is limited: %s', async (rateScale, limited) => {
  const { slack, post } = await start({ rateScale });
  await Promise.allSettled(times(40, () => post()));
  expect(slack.messages.length < 40).toBe(limited);
});

test('an update without blocks removes them and keeps the metadata', async () => {
  const { slack, client, channel, post } = await start();
  const metadata = { event_type: 'card', event_payload: { key: 'a' } };
  const { ts } = await post({ blocks: [section('Old')], metadata });
  await expect(client.chat.update({ channel, ts, text: x(4001) })).rejects.toThrow('msg_too_long');
  await client.chat.update({ channel, ts, text: 'New' });
  expect(slack.messages).toMatchObject([{ text: 'New', blocks: [], edits: 1, metadata }]);
  const read = async (args) => (await client.conversations.history({ channel, ...args })).messages[0].metadata;
  expect(await read({})).toEqual({ event_type: 'card' });
  expect(await read({ include_all_metadata: true })).toEqual(metadata);
});

test.each([
  { event_type: 'team.card', event_payload: {} },
  { event_type: 'card', event_payload: { a: { b: { c: 1 } } } },
  { event_type: 'card' },
])('the metadata %j is refused', async (metadata) => {
  const { post } = await start();
  await expect(post({ metadata })).rejects.toThrow('invalid_metadata_schema');
});

test('threads and history come in pages', async () => {
  const { slack, client, channel, post } = await start();
  const { ts } = await post();
  for (const text of 'abcde') await slack.reply(ts, text, { broadcast: text > 'b' });
  const pages = async (method, args) => {
    const texts = [];
    for await (const page of client.paginate(method, { channel, limit: 2, ...args })) {
      texts.push(page.messages.map(({ text }) => text).join(' '));
    }
    return texts;
  };
  expect(await pages('conversations.replies', { ts, oldest: slack.messages[2].ts })).toEqual(['Card c d', 'Card e']);
  expect(await pages('conversations.history', {})).toEqual(['e d', 'c Card']);
  expect(await pages('conversations.history', { oldest: ts, inclusive: true })).toEqual(['c Card', 'e d']);
  const { permalink } = await client.chat.getPermalink({ channel, message_ts: slack.messages[1].ts });
  expect(permalink).toContain(`thread_ts=${ts}`);
});

test('an ephemeral reply in a thread with no replies is shown to nobody', async () => {
  const { slack, client, channel, post } = await start();
  const { ts } = await post();
  await client.chat.postEphemeral({ channel, user: slack.users.member, thread_ts: ts, text: 'Hidden' });
  expect(slack.messages).toHaveLength(1);
  expect(slack.violations).toEqual([expect.stringContaining('never_shown')]);
});

test('users and channels can be told apart', async () => {
  const { slack, client } = await start();
  const info = async (role) => (await client.users.info({ user: slack.users[role] })).user;
  expect(await info('member')).toMatchObject({ team_id: slack.teamId, is_restricted: false, is_bot: false });
  expect((await info('guest')).is_restricted).toBe(true);
  expect((await info('otherBot')).is_bot).toBe(true);
  expect((await info('outsider')).team_id).not.toBe(slack.teamId);
  expect((await client.usergroups.users.list({ usergroup: slack.userGroup.id })).users).toEqual(['U0COLLEAGUE']);
  expect((await client.conversations.info({ channel: slack.channels.shared })).channel.is_ext_shared).toBe(true);
  await expect(slack.reply(undefined, 'a', { user: slack.users.outsider })).rejects.toThrow('not in #main');
});

test('calls can fail, lose their answer, or be held', async () => {
  const { slack, post } = await start();
  slack.failNext('chat.postMessage', { status: 503 }, 2);
  slack.failNext('*', { error: 'internal_error' });
  for (const error of ['503', '503', 'internal_error']) await expect(post()).rejects.toThrow(error);
  expect(slack.messages).toEqual([]);
  slack.loseAnswer('chat.postMessage');
  await expect(post()).rejects.toThrow('request error');
  expect(slack.messages).toHaveLength(1);
  const held = slack.hold('chat.postMessage');
  const posting = post({ text: 'Held' });
  expect((await held.reached).args.text).toBe('Held');
  await post({ text: 'Overtakes' });
  held.release();
  await posting;
  expect(slack.messages.map(({ text }) => text)).toEqual(['Card', 'Overtakes', 'Held']);
  expect(slack.violations).toEqual([]);
});

const url = 'https://example.com/a';
test.each([
  [{ text: `<@U0GUEST> @here ${url}.` }, ['U0GUEST'], [url]],
  [{ text: `@here ${url}`, parse: 'none', link_names: true }, ['here'], []],
  [{ text: '&lt;!here&gt;' }, [], []],
  [{ text: '<!channel>', blocks: [section('a')] }, ['channel'], []],
  [{ blocks: [section('@here @approvers example.com')] }, ['here', 'S0APPROVERS'], ['http://example.com']],
  [{ blocks: [section(`@here ${url}`, { verbatim: true })] }, [], []],
  [{ blocks: [section(`\`<!here>\` <${url}|a>`, { verbatim: true })] }, ['here'], [url]],
  [{ blocks: [{ type: 'header', text: plain(`<!here> ${url}`) }] }, [], []],
  [{ blocks: [markdown(`a <!here> <@U0GUEST> [a](${url})`)] }, ['here', 'U0GUEST'], [url]],
  [{ blocks: [markdown('&lt;!here&gt;')] }, [], []],
])('%j notifies %j and links %j', async (args, notified, links) => {
  const { slack, post } = await start();
  await post(args);
  expect(slack.mentionsOf(slack.messages[0])).toEqual({ notified, links });
});

test('typed text is escaped and linked', () => {
  expect(asTyped(`<!here> & ${url}?b&c, example.com @guest #main src/a.ts`, 'command')).toBe(
    `&lt;!here&gt; &amp; <${url}?b&amp;c>, <http://example.com|example.com> <@U0GUEST|guest> <#C0MAIN|main> src/a.ts`,
  );
});

test('whatever is typed can be decoded again', () => {
  const parts = fc.constantFrom(url, 'example.com', '<', '>', '&', '&amp;', '|', ' ', '\n', '@guest', 'a', '.', '!');
  const roundTrip = fc.property(fc.string({ unit: parts }), (text) => {
    const bare = asTyped(text, 'message').replace(control, (_, target, label) =>
      target === '@U0GUEST' ? '@guest' : (label ?? target),
    );
    expect(bare).not.toMatch(/[<>]/);
    expect(decodeEntities(bare)).toBe(text);
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 500 });
});

test('a wait that times out shows the channel', async () => {
  const { slack, post } = await start();
  const { ts } = await post({ blocks: [section('Phase 2'), actions({})] });
  await slack.reply(ts, 'An answer');
  await expect(slack.waitFor(() => false, 1)).rejects.toThrow(/#main.*Phase 2.*\[Go\].*\| {3}An answer/s);
});
