import { APIError } from '@anthropic-ai/sdk';
import type { MessageStream } from '@anthropic-ai/sdk/lib/MessageStream';
import type { Usage } from '../model.ts';
import { toUsage } from './reply.ts';

const CHARS_PER_TOKEN = 3;
/** Thinking is billed but not streamed, so time is the only measure of it. */
const OUTPUT_TOKENS_PER_SECOND = 50;
/** A gateway gave up waiting, while the model behind it was at work. */
const GATEWAY_TIMEOUTS = [504, 524];

/**
 * Follows a stream, and gives a function that says what the attempt has used if it ends without a reply. The API reports
 * input at the start and output only at the end, so whatever it has not reported is estimated. Undefined means that the
 * model never started.
 */
export function trackUsage(stream: MessageStream, request: { max_tokens: number }) {
  const startedAt = performance.now();
  let connected = false;
  let reported: Usage | undefined;
  let isFinal = false;
  let streamedChars = 0;
  stream.on('connect', () => {
    connected = true;
  });
  stream.on('streamEvent', (event, snapshot) => {
    reported = toUsage(snapshot.usage);
    if (event.type === 'message_delta') isFinal = true;
    if (event.type !== 'content_block_delta') return;
    const { delta } = event;
    if (delta.type === 'text_delta') streamedChars += delta.text.length;
    if (delta.type === 'thinking_delta') streamedChars += delta.thinking.length;
    if (delta.type === 'input_json_delta') streamedChars += delta.partial_json.length;
  });

  return (error: unknown): Usage | undefined => {
    if (isFinal) return reported;
    const fromApi = error instanceof APIError && error.type !== null;
    const timedOut = error instanceof APIError && GATEWAY_TIMEOUTS.includes(error.status ?? 0);
    if (!reported && !timedOut && (!connected || fromApi)) return undefined;
    const seconds = (performance.now() - startedAt) / 1000;
    const output = Math.max(reported?.output ?? 0, streamedChars / CHARS_PER_TOKEN, seconds * OUTPUT_TOKENS_PER_SECOND);
    const input = reported ?? { input: promptTokens(request), cacheRead: 0, cacheWrite: 0 };
    return { ...input, output: Math.min(Math.ceil(output), request.max_tokens) };
  };
}

/** Images and signatures are left out, as their length says nothing about their tokens. */
function promptTokens(request: object): number {
  const json = JSON.stringify(request, (key, value: unknown) => (key === 'data' || key === 'signature' ? '' : value));
  return Math.ceil(json.length / CHARS_PER_TOKEN);
}
