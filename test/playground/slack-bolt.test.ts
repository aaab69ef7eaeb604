import { App, LogLevel } from '@slack/bolt';
import { expect, onTestFinished, test } from 'vitest';
import { startSlack } from '../../playground/slack/stand-in.ts';

const plain = (text) => ({ type: 'plain_text', text });
const card = (label) => [
  { type: 'section', text: { type: 'mrkdwn', text: 'Phase 2' } },
  { type: 'actions', elements: [{ type: 'button', action_id: 'go', text: plain(label), value: label }] },
];
const form = {
  type: 'modal',
  callback_id: 'edit',
  title: plain('Edit'),
  submit: plain('Save'),
  blocks: [
    { type: 'input', block_id: 'goal', label: plain('Goal'), element: { type: 'plain_text_input', action_id: 'text' } },
  ],
};

async function startBolt(slack, transport = 'socket') {
  const app = new App({
    token: slack.env.SLACK_BOT_TOKEN,
    clientOptions: { slackApiUrl: slack.env.SLACK_API_URL, retryConfig: { retries: 0 } },
    logLevel: LogLevel.ERROR,
    ignoreSelf: false,
    ...(transport === 'socket'
      ? { socketMode: true, appToken: slack.env.SLACK_APP_TOKEN }
      : { signingSecret: slack.signingSecret }),
  });
  const heard = [];
  app.event('message', async ({ event, body, context }) => {
    heard.push({ ...event, id: body.event_id, retry: context.retryNum });
  });
  const server = await (transport === 'socket' ? app.start() : app.start({ port: 0, host: '127.0.0.1' }));
  onTestFinished(() => app.stop());
  if (transport === 'http') await slack.deliverTo(`http://127.0.0.1:${server.address().port}/slack/events`);
  return { app, heard };
}

async function start(transport = 'socket') {
  const slack = await startSlack();
  onTestFinished(() => slack.stop());
  const { app, heard } = await startBolt(slack, transport);
  const post = async (args = {}) => {
    const { ts } = await app.client.chat.postMessage({ channel: slack.channels.main, text: 'Card', ...args });
    return slack.messages.find((message) => message.ts === ts);
  };
  return { slack, app, heard, post };
}

test.each(['socket', 'http'])('a command, a click, a form and a reply reach Bolt over %s', async (transport) => {
  const { slack, app, heard } = await start(transport);
  app.command('/team', async ({ ack, command, client }) => {
    await ack(`Got ${command.text}`);
    await client.chat.postMessage({ channel: command.channel_id, text: 'Card', blocks: card('Edit') });
  });
  app.action('go', async ({ ack, body, client }) => {
    await ack();
    await client.views.open({ trigger_id: body.trigger_id, view: form });
  });
  app.view('edit', ({ ack, view }) =>
    view.state.values.goal.text.value === 'bad' ? ack({ response_action: 'errors', errors: { goal: 'No' } }) : ack(),
  );

  expect(await slack.command('a < b')).toEqual({ payload: { text: 'Got a &lt; b' }, latencyMs: expect.any(Number) });
  expect(slack.textOf(slack.messages.find((message) => message.ephemeralTo === slack.users.member))).toBe('Got a < b');
  const posted = await slack.waitFor(() => slack.messages.find((message) => slack.buttonsOf(message).length));
  await expect(slack.click(posted, 'Approve')).rejects.toThrow('No button "Approve" among [Edit]');
  await slack.click(posted, 'Edit');

  const view = await slack.waitFor(() => slack.views[0]);
  await expect(slack.submit(view)).rejects.toThrow('"Goal" is required');
  await expect(slack.submit(view, { goal: 'x'.repeat(3001) })).rejects.toThrow('0 to 3000');
  await slack.submit(view, { Goal: 'bad' });
  expect(view).toMatchObject({ open: true, errors: { goal: 'No' } });
  await slack.submit(view, { goal: 'good' });
  expect(view.open).toBe(false);

  const { message } = await slack.reply(posted.ts, 'ask @colleague');
  await slack.redeliver(message);
  await expect.poll(() => heard.filter(({ text }) => text === 'ask <@U0COLLEAGUE>').length).toBe(2);
  const [first, again] = heard.filter(({ ts }) => ts === message.ts);
  expect(again).toMatchObject({ id: first.id, retry: 1, thread_ts: posted.ts });
  expect(slack.violations).toEqual([]);
});

test('the bot hears its own posts, edits and uploads, but not channels that it is not in', async () => {
  const { slack, app, heard, post } = await start();
  const { channel, ts } = await post({ channel: slack.channels.private });
  await app.client.chat.update({ channel, ts, text: 'Done' });
  await app.client.filesUploadV2({ channel_id: channel, thread_ts: ts, filename: 'a.diff', content: '+é\r\n' });
  await slack.reply(undefined, 'unheard', { channel: slack.channels.uninvited });
  const { message } = await slack.reply(ts, 'typo');
  await slack.edit(message, 'mended');
  await expect
    .poll(() => heard)
    .toMatchObject([
      { text: 'Card', bot_id: expect.any(String), channel_type: 'group' },
      { subtype: 'message_changed', message: { text: 'Done' }, previous_message: { text: 'Card' } },
      { subtype: 'file_share', user: slack.users.bot },
      { text: 'typo', user: slack.users.member },
      { subtype: 'message_changed', message: { text: 'mended' } },
    ]);
  expect(slack.files).toMatchObject([{ name: 'a.diff', content: '+é\r\n', thread_ts: ts }]);
});

test('a stale copy sends the old button, and an ephemeral message is not sent back', async () => {
  const { slack, app, post } = await start();
  const clicks = [];
  app.action('go', async ({ ack, body }) => {
    clicks.push(body);
    await ack();
  });
  const live = await post({ blocks: card('Old') });
  const stale = structuredClone(live);
  await app.client.chat.update({ channel: live.channel, ts: live.ts, text: 'Card', blocks: card('New') });
  await expect(slack.click(live, 'Old')).rejects.toThrow('No button');
  await slack.click(stale, 'Old');
  await app.client.chat.postEphemeral({
    channel: live.channel,
    user: slack.users.guest,
    text: '.',
    blocks: card('Go'),
  });
  await expect(slack.click(slack.messages[1], 'Go', { user: slack.users.member })).rejects.toThrow('cannot see');
  await slack.click(slack.messages[1], 'Go');
  expect(clicks).toMatchObject([
    { actions: [{ value: 'Old' }], message: { ts: live.ts } },
    { container: { is_ephemeral: true }, user: { id: slack.users.guest } },
  ]);
  expect(clicks[1].message).toBeUndefined();
});

test('a response URL overwrites the card by default, and lasts 5 uses or 30 minutes', async () => {
  const { slack, app, post } = await start();
  const responders = [];
  app.action('go', async ({ ack, respond }) => {
    responders.push(respond);
    await ack();
  });
  const message = await post({ blocks: card('Go') });
  await slack.click(message, 'Go');
  await slack.click(message, 'Go');
  const [respond, late] = responders;
  for (const text of ['1', '2', '3']) await respond({ text, replace_original: false });
  expect(slack.messages.map(({ ephemeralTo }) => ephemeralTo)).toEqual([undefined, ...Array(3).fill('U0MEMBER')]);
  await respond('Overwritten');
  expect(slack.textOf(message)).toBe('Overwritten');
  await respond({ delete_original: true });
  expect(slack.messages).not.toContain(message);
  await expect(respond('6')).rejects.toThrow('404');
  slack.advanceClock(31 * 60_000);
  await expect(late('Late')).rejects.toThrow('404');
  expect(slack.violations).toEqual(['response_url: used_url', 'response_url: expired_url']);
});

test('a late ack, a spent trigger and an expired one are violations', async () => {
  const { slack, app } = await start();
  const triggers = [];
  app.command('/team', async ({ ack, command }) => {
    triggers.push(command.trigger_id);
    if (command.text === 'slow') slack.advanceClock(3001);
    await ack();
  });
  await slack.command('quick');
  const open = (trigger_id) => app.client.views.open({ trigger_id, view: form });
  const { view } = await open(triggers[0]);
  await expect(open(triggers[0])).rejects.toThrow('exchanged_trigger_id');
  const update = { view_id: view.id, hash: view.hash, view: { ...form, title: plain('Again') } };
  await app.client.views.update(update);
  expect(slack.textOf(slack.views[0])).toBe('Again\nGoal');
  await expect(app.client.views.update(update)).rejects.toThrow('hash_conflict');
  await expect(slack.command('slow')).rejects.toThrow('no ack within 3 seconds');
  await expect(open(triggers[1])).rejects.toThrow('expired_trigger_id');
  expect(slack.violations).toHaveLength(3);
});

test('a click that no listener matches is never acked', async () => {
  const { slack, post } = await start();
  await expect(slack.click(await post({ blocks: card('Go') }), 'Go')).rejects.toThrow('no ack');
  expect(slack.violations).toEqual([expect.stringContaining('operation_timeout')]);
}, 20_000);

test('each payload goes to one of several sockets, also after a refresh', async () => {
  const { slack, app } = await start();
  const second = await startBolt(slack);
  app.command('/team', ({ ack }) => ack('first'));
  second.app.command('/team', ({ ack }) => ack('second'));
  slack.refreshSockets();
  expect(slack.socketCount()).toBe(0);
  await slack.connected(2);
  const acks = await Promise.all([slack.command('a'), slack.command('b')]);
  expect(acks.map(({ payload }) => payload.text).sort()).toEqual(['first', 'second']);
});

test.each(['dropSockets', 'silenceSockets'])('after %s, what is sent is lost and no violation', async (fault) => {
  const { slack, heard } = await start();
  slack[fault]();
  const { message, latencyMs } = await slack.reply(undefined, 'lost');
  expect(latencyMs).toBeUndefined();
  await expect(slack.command('status')).rejects.toThrow('did not respond');
  expect(slack.messages).toEqual([message]);
  expect(heard).toEqual([]);
  expect(slack.violations).toEqual([]);
});
