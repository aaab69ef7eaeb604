// Fetching what people attach. The bot's token goes to Slack's own file host and nowhere else.

import pRetry from 'p-retry';
import type { Problem } from '../../domain/event.ts';
import type { Attachment } from '../../domain/steering.ts';
import { excessIn, MAX_ATTACHMENT_BYTES, toAttachment } from '../../engine/commands/attachments.ts';
import { Refusal } from '../../engine/errors.ts';
import type { Message } from '../blocks/layout.ts';
import { say, sayEvent } from '../cards/ephemeral.ts';
import type { Context } from '../client/context.ts';
import { describe } from '../wording/describe.ts';
import { formatBytes } from '../wording/phrases.ts';
import type { SharedFile } from './inbox-item.ts';

/** Its message says why, to follow "I cannot use the file, as". */
class UnusableFile extends Error {}

const RETRIES = { retries: 2, minTimeout: 200 };
const TOO_LARGE = `a file may have ${formatBytes(MAX_ATTACHMENT_BYTES)}`;

function isAtSlack({ client }: Context, address: string): boolean {
  const api = new URL(client.slackApiUrl);
  const origins = [api.origin, `https://files.${api.hostname}`, 'https://files.slack.com'];
  return URL.canParse(address) && origins.includes(new URL(address).origin);
}

async function download({ fetch, settings }: Context, address: string, mimetype: string): Promise<Buffer> {
  const headers = { authorization: `Bearer ${settings.botToken}` };
  const response = await fetch(address, { headers, redirect: 'manual' });
  // A token that may not read the file is sent to a sign-in page.
  const signIn = response.headers.get('content-type')?.startsWith('text/html') && mimetype !== 'text/html';
  if (!response.ok || signIn) {
    await response.body?.cancel();
    if (response.status >= 500 || response.status === 429) throw new Error(`Slack answered ${response.status}`);
    throw new UnusableFile('Slack refused the download (it was deleted, or the app lacks the scope files:read)');
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_ATTACHMENT_BYTES) throw new UnusableFile(TOO_LARGE);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function fetchFile(context: Context, { name, size, mimetype, url_private, is_external }: SharedFile) {
  if (is_external || !url_private || !isAtSlack(context, url_private)) {
    throw new UnusableFile('it is not stored in this Slack workspace');
  }
  if (size > MAX_ATTACHMENT_BYTES) throw new UnusableFile(`it has ${formatBytes(size)}, and ${TOO_LARGE}`);
  const shouldRetry = ({ error }: { error: Error }) => !(error instanceof UnusableFile);
  const bytes = await pRetry(() => download(context, url_private, mimetype), { ...RETRIES, shouldRetry });
  return toAttachment(context.engine, name, bytes);
}

/** As many as one run takes, the first ones first, and for each of the others the reason. */
export async function fetchFiles(context: Context, files: SharedFile[]) {
  const attachments: Attachment[] = [];
  const leftOut: { file: SharedFile; why: string }[] = [];
  const excessWith = (next: Attachment['file']) => excessIn([...attachments.map(({ file }) => file), next]);
  for (const file of files) {
    try {
      const bytes = Math.min(file.size, MAX_ATTACHMENT_BYTES);
      const full = excessWith({ id: '', name: file.name, kind: 'image', bytes });
      if (full) throw new Refusal(full);
      const attachment = await fetchFile(context, file);
      const excess = excessWith(attachment.file);
      if (excess) throw new Refusal(excess);
      attachments.push(attachment);
    } catch (err) {
      context.stopping.throwIfAborted();
      const why = err instanceof Refusal ? describe(err.event) : err instanceof UnusableFile && err.message;
      if (!why) context.engine.log.warn({ err }, 'An attached file could not be fetched');
      leftOut.push({ file, why: why || 'Slack did not send it in time' });
    }
  }
  return { attachments, leftOut };
}

/** Work must not go ahead without a file that its own message came with. */
export const withoutFile = ({ file, why }: { file: SharedFile; why: string }): string =>
  `Nothing was passed on. I cannot use ${file.name}, as ${why}. Send your message again without it, or with the part that matters.`;

/** The words for `files-over-limit` are only a clause, so they get a sentence here. */
export const steeringRefused = (problem: Problem): Message =>
  problem.kind === 'files-over-limit'
    ? say(`Nothing was passed on, as ${describe(problem)}. Send it again with less.`)
    : sayEvent(problem);
