import type Anthropic from '@anthropic-ai/sdk';
import { oneLine, shorten } from '../../plan/format.ts';
import type { ContentBlock } from '../messages.ts';
import type { Reply, Usage } from '../model.ts';

/** The API refuses an assistant message that is empty or ends in thinking. */
const NOTHING_SAID = '(no text)';

const MAX_REASON_CHARS = 2000;

const STOPS = new Map<string | null, Reply['stop']>([
  ['pause_turn', 'continue'],
  ['compaction', 'continue'],
  ['max_tokens', 'cut'],
  ['server_timeout', 'cut'],
  ['refusal', 'refused'],
  ['model_context_window_exceeded', 'full'],
]);

/** The API accepts the reply's `content` back, provided that each of its `calls` gets a result. */
export function toReply(message: Anthropic.Message): Reply {
  const reason = STOPS.get(message.stop_reason) ?? 'done';
  const keepsCalls = reason !== 'refused' && reason !== 'full';
  const content = message.content.flatMap(replayable).filter((block) => keepsCalls || block.type !== 'tool_use');
  const calls = content
    .filter((block) => block.type === 'tool_use')
    .map(({ id, name, input }) => ({ id, name, input }));
  const text = content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');

  const last = content.at(-1)?.type;
  const isUnfinished = last !== 'text' && last !== 'tool_use';
  if (isUnfinished) content.push({ type: 'text', text: NOTHING_SAID });

  let stop = reason;
  if (calls.length > 0 && reason !== 'cut') stop = 'tools';
  // With our filler at its end it is no longer the paused turn, and would be refused as a prefill.
  else if (reason === 'continue' && isUnfinished) stop = 'cut';

  const refusal = stop === 'refused' ? refusalReason(message.stop_details) : undefined;
  return { content, text, calls, stop, usage: toUsage(message.usage), ...(refusal && { refusal }) };
}

export function toUsage(usage: Anthropic.Usage): Usage {
  return {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens ?? 0,
    cacheWrite: usage.cache_creation_input_tokens ?? 0,
  };
}

function refusalReason(details: Anthropic.Message['stop_details']): string {
  const parts = [details?.explanation, details?.category && `(category: ${details.category})`];
  return shorten(oneLine(parts.filter(Boolean).join(' ')), MAX_REASON_CHARS);
}

function replayable(block: Anthropic.ContentBlock): ContentBlock[] {
  switch (block.type) {
    case 'text':
      return block.text.trim() ? [{ type: 'text', text: block.text }] : [];
    case 'thinking':
      return block.signature ? [{ type: 'thinking', thinking: block.thinking, signature: block.signature }] : [];
    case 'redacted_thinking':
      return [{ type: 'redacted_thinking', data: block.data }];
    case 'tool_use':
      return [{ type: 'tool_use', id: block.id, name: block.name, input: block.input ?? {} }];
    default:
      // The other kinds come from server-side tools, and none is offered.
      return [];
  }
}
