import type Anthropic from '@anthropic-ai/sdk';
import type { InputUsage } from './cache.ts';
import { sign } from './history.ts';
import { countTokens, digest, type Prompt } from './prompt.ts';
import type { Request } from './request.ts';
import type { Step } from './steps.ts';

const DELTA_CHARS = 256;
const BROKEN_OFF = new Set<Step['stop']>(['max_tokens', 'refusal', 'model_context_window_exceeded']);

type Content = Anthropic.ThinkingBlock | Anthropic.TextBlock | Anthropic.ToolUseBlock;
export type Usage = InputUsage & { output_tokens: number };
export type Reply = ReturnType<typeof buildReply>;

/** Ids and signatures derive from the prompt, so a repeated request gets the same bytes. */
export function buildReply(step: Step, request: Request, prompt: Prompt, input: InputUsage) {
  const content: Content[] = [];
  if (step.text) content.push({ type: 'text', text: step.text, citations: null });
  const calls = request.tool_choice.type === 'none' ? [] : (step.calls ?? []);
  for (const [i, call] of calls.entries()) {
    content.push({ type: 'tool_use', id: `toolu_${digest(prompt.digest + i)}`, ...call, caller: { type: 'direct' } });
  }
  if (request.thinking.type !== 'disabled') {
    const shown = request.thinking.type === 'adaptive' && request.thinking.display === 'summarized';
    const thinking = (shown && step.thinking) || '';
    // A client cannot send back blank text, or the calls of a reply that broke off, as they were written.
    const whole = content.filter((block) => (block.type === 'text' ? block.text.trim() : !BROKEN_OFF.has(step.stop)));
    content.unshift({ type: 'thinking', thinking, signature: sign(thinking, prompt.digest, whole) });
  }
  const usage: Usage = { ...input, output_tokens: countTokens(JSON.stringify(content)), ...step.usage };
  return {
    id: `msg_${prompt.digest}`,
    type: 'message',
    role: 'assistant',
    model: request.model,
    content,
    stop_reason: step.stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    stop_details:
      step.stop === 'refusal' ? { type: 'refusal', category: null, explanation: null, ...step.refusal } : null,
    container: null,
    diagnostics: null,
    usage,
  };
}

export function event(type: string, fields: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

/** The reply as server-sent events. */
export function events(reply: Reply): string[] {
  const { content, stop_reason, stop_sequence, stop_details, container, usage } = reply;
  const opening = { content: [], stop_reason: null, stop_details: null, usage: { ...usage, output_tokens: 1 } };
  return [
    event('message_start', { message: { ...reply, ...opening } }),
    event('ping'),
    ...content.flatMap((block, index) => {
      const { start, deltas } = unroll(block, stop_reason === 'max_tokens' && index === content.length - 1);
      return [
        event('content_block_start', { index, content_block: start }),
        ...deltas.map((delta) => event('content_block_delta', { index, delta })),
        event('content_block_stop', { index }),
      ];
    }),
    event('message_delta', {
      delta: { stop_reason, stop_sequence, stop_details, container },
      usage: { ...usage, cache_creation: undefined },
    }),
    event('message_stop'),
  ];
}

function unroll(block: Content, cutOff: boolean): { start: Content; deltas: Anthropic.RawContentBlockDelta[] } {
  switch (block.type) {
    case 'thinking':
      return {
        start: { ...block, thinking: '', signature: '' },
        deltas: [
          ...pieces(block.thinking).map((thinking) => ({ type: 'thinking_delta' as const, thinking })),
          { type: 'signature_delta', signature: block.signature },
        ],
      };
    case 'text':
      return {
        start: { ...block, text: '' },
        deltas: pieces(block.text).map((text) => ({ type: 'text_delta', text })),
      };
    case 'tool_use': {
      const json = JSON.stringify(block.input);
      const parts = ['', ...pieces(cutOff ? json.slice(0, json.length / 2) : json)];
      return {
        start: { ...block, input: {} },
        deltas: parts.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      };
    }
  }
}

function pieces(text: string): string[] {
  return text.match(new RegExp(`.{1,${DELTA_CHARS}}`, 'gsu')) ?? [];
}
