// Record, then ack. Nothing here calls Slack or decides anything.

import type { App } from '@slack/bolt';
import { z } from 'zod';
import { editSpec } from '../../runs/checkpoints/edit.ts';
import { DISK_FULL_MESSAGE, isDiskFull } from '../../runs/errors.ts';
import { getCheckpoint, specsOf } from '../../store/checkpoints.ts';
import { CARD_KEY, postAt, touchCard } from '../../store/posts.ts';
import { actionSchema } from '../actions.ts';
import { FIELD, formSchema } from '../cards/modals.ts';
import type { Context } from '../context.ts';
import { channelOfAction } from './home.ts';
import { createKeeper, type Incoming } from './incoming.ts';
import { parseCommand } from './parse.ts';
import { recordMessage } from './replies.ts';
import { taskIn } from './task-form.ts';
import { asTyped } from './typed.ts';

const ANY = /.*/;

const containerSchema = z.object({ channel_id: z.string(), message_ts: z.string(), thread_ts: z.string().nullish() });

const homeOf = (user: string): Incoming => ({ kind: 'home', user, channel: '', inHome: true });

export function listen(app: App, context: Context): void {
  const { store, settings } = context.engine;
  const keep = createKeeper(store);

  // Slack sends an app only its own commands, so this works whatever the manifest has named it.
  app.command(ANY, async ({ command: { trigger_id, channel_id, user_id, response_url, text }, ack }) => {
    const command = parseCommand(settings.redact(asTyped(text)));
    const sender = { channel: channel_id, user: user_id, responseUrl: response_url };
    try {
      const item = text.trim()
        ? { kind: 'command' as const, command }
        : { kind: 'form' as const, triggerId: trigger_id };
      await keep(`command:${trigger_id}`, { ...sender, ...item });
    } catch (error) {
      // No card can be drawn then, so this is the one place where people can learn the cause.
      if (isDiskFull(error))
        await ack(`${DISK_FULL_MESSAGE} Nothing was changed, and work goes on once there is room.`);
      throw error;
    }
    await ack();
  });

  app.action(ANY, async ({ body, action: clicked, ack }) => {
    if (body.type === 'block_actions' && clicked.type === 'button' && clicked.value) {
      const action = actionSchema.parse(JSON.parse(clicked.value));
      const click = { kind: 'click' as const, user: body.user.id, action, triggerId: body.trigger_id };
      const key = `click:${body.trigger_id}`;
      if (body.view?.type === 'home') {
        const channel = await channelOfAction(store.db, action);
        await keep(key, channel ? { ...click, channel, inHome: true } : homeOf(click.user));
      } else {
        const { channel_id, message_ts, thread_ts } = containerSchema.parse(body.container);
        const threadTs = thread_ts && thread_ts !== message_ts ? thread_ts : undefined;
        await keep(key, { ...click, channel: channel_id, responseUrl: body.response_url, threadTs });
      }
    }
    await ack();
  });

  app.shortcut(ANY, async ({ shortcut, ack }) => {
    if (shortcut.type === 'message_action') {
      const { trigger_id: triggerId, channel, user, message, response_url: responseUrl } = shortcut;
      const thread = String(message.thread_ts ?? message.ts);
      await keep(`shortcut:${triggerId}`, {
        kind: 'form',
        channel: channel.id,
        user: user.id,
        responseUrl,
        triggerId,
        thread,
      });
    }
    await ack();
  });

  app.event('app_home_opened', async ({ event: { tab, user, event_ts } }) => {
    if (tab === 'home') await keep(`home:${user}:${event_ts}`, homeOf(user));
  });

  app.view(ANY, async ({ body, view, ack }) => {
    const about = formSchema.parse(JSON.parse(view.private_metadata));
    const field = (id: string) => settings.redact(view.state.values[id]?.[FIELD]?.value ?? '').trim();
    const [key, sender] = [`form:${view.id}`, { channel: about.channel, user: body.user.id }];
    if (about.form === 'send-back') {
      const text = field('changes');
      const isOpen = (await getCheckpoint(store.db, about.checkpoint))?.status === 'open';
      const problem = isOpen
        ? !text && 'Say what should change.'
        : 'This card is no longer open. Copy your text, and use the newest card.';
      if (problem) return ack({ response_action: 'errors', errors: { changes: problem } });
      await keep(key, { ...sender, kind: 'send-back', checkpoint: about.checkpoint, text });
      return ack();
    }
    const goal = field('goal');
    if (!goal) return ack({ response_action: 'errors', errors: { goal: 'Say what is to be achieved.' } });
    if (about.form === 'task') {
      await keep(key, { ...sender, kind: 'task', task: taskIn(view, field, about.thread) });
      return ack();
    }
    if (about.form === 'draft-plan') {
      await keep(key, { ...sender, kind: 'draft-plan', place: about.place, goal });
      return ack();
    }
    const checkpoint = await getCheckpoint(store.db, about.checkpoint);
    const [shown] = checkpoint?.status === 'open' ? specsOf(checkpoint.ask) : [];
    if (!shown) {
      return ack({
        response_action: 'errors',
        errors: { goal: 'This card is no longer open, so it cannot be edited.' },
      });
    }
    const edited = editSpec(shown.spec, {
      goal,
      doneWhen: field('doneWhen'),
      tools: field('tools'),
      maxToolCalls: field('maxToolCalls'),
      maxWallSeconds: field('maxWallSeconds'),
    });
    if (!edited.ok) return ack({ response_action: 'errors', errors: edited.errors });
    await keep(key, { ...sender, kind: 'edit', checkpoint: about.checkpoint, spec: edited.spec });
    await ack();
  });

  async function noteDeleted(channel: string, ts: string) {
    const post = await postAt(store.db, channel, ts);
    if (post?.key === CARD_KEY) await store.transaction((tx) => touchCard(tx, { id: post.runId, channel }, 'urgent'));
  }

  app.event('message', async ({ event }) => {
    if (event.subtype === 'message_deleted') return noteDeleted(event.channel, event.deleted_ts);
    if (event.subtype !== 'message_changed') return recordMessage(context, event.channel, event);
    // A deleted message that has replies is changed into a tombstone.
    if (String(event.message.subtype) === 'tombstone') await noteDeleted(event.channel, event.message.ts);
  });
}
