import { digest, type Prefix, type Prompt } from './prompt.ts';
import { invalid } from './refusal.ts';
import type { Block, Message } from './request.ts';

/** Consecutive messages of one role, which the API reads as one. `at` is the index of the first. */
type Side = { role: Message['role']; at: number; content: Block[] };

export function sides(messages: Message[]): Side[] {
  const merged: Side[] = [];
  for (const [at, { role, content }] of messages.entries()) {
    const last = merged.at(-1);
    if (last?.role === role) last.content.push(...content);
    else merged.push({ role, at, content: [...content] });
  }
  return merged;
}

/** Every call is answered once, at the start of the next message, and nothing else is answered. */
export function checkToolPairs(messages: Message[]): void {
  const seen = new Set<string>();
  const open = new Set<string>();
  let openAt = 0;
  const requireAnswered = () => {
    if (open.size === 0) return;
    throw invalid(
      `messages.${openAt}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...open].join(', ')}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    );
  };
  for (const { role, at, content } of sides(messages)) {
    for (const [i, block] of content.entries()) {
      if (block.type === 'tool_use') {
        if (seen.has(block.id)) throw invalid(`messages.${at}.content.${i}: \`tool_use\` ids must be unique`);
        seen.add(block.id);
        open.add(block.id);
        openAt = at;
      } else if (block.type !== 'tool_result') {
        if (role === 'user') requireAnswered();
      } else if (!open.delete(block.tool_use_id)) {
        throw invalid(
          `messages.${at}.content.${i}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${block.tool_use_id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
        );
      }
    }
    if (role === 'user') requireAnswered();
  }
  requireAnswered();
}

type Signed = { type: string; text?: string; input?: unknown };

const markOf = ({ text, input }: Signed) => digest(JSON.stringify([text, input])).slice(0, 8);

/** Ties a thinking block to its own text, to the digest of all that came before it, and to the rest of its reply. */
export function sign(thinking: string, before: string, rest: Signed[] = []): string {
  return [before, digest(before + thinking), ...rest.map(markOf)].join('.');
}

const isOtherThan = (mark: string, block: Prefix['block'] | undefined) =>
  (block?.type !== 'text' && block?.type !== 'tool_use') || markOf(block) !== mark;

export function checkSignatures({ prefixes }: Prompt): void {
  for (const [i, { block, path }] of prefixes.entries()) {
    if (block.type !== 'thinking') continue;
    const [before = '', own, ...marks] = block.signature.split('.');
    const problem = `${path}: Invalid \`signature\` in \`thinking\` block`;
    if (`${before}.${own}` !== sign(block.thinking, before)) throw invalid(problem);
    if (marks.some((mark, j) => isOtherThan(mark, prefixes[i + 1 + j]?.block))) {
      throw invalid(`${problem}. The reply that it belongs to has been modified.`);
    }
    if (before !== prefixes[i - 1]?.digest) {
      throw invalid(`${problem}. The block is bound to a different conversation.`);
    }
  }
}

/** A request may end with an assistant message only to continue the answer to one of the `paused` prompts. */
export function checkPrefill(messages: Message[], { prefixes }: Prompt, paused: Set<string>): void {
  const last = messages.at(-1);
  if (last?.role !== 'assistant' || paused.has(prefixes.at(-1 - last.content.length)?.digest ?? '')) return;
  throw invalid(
    'This model does not support assistant message prefill. The conversation must end with a user message.',
  );
}
