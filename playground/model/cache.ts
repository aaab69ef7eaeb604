import type { Prefix, Prompt, Ttl } from './prompt.ts';
import { invalid } from './refusal.ts';
import type { Request } from './request.ts';

const MAX_BREAKPOINTS = 4;
const LOOK_BACK_BLOCKS = 20;
const MIN_TOKENS = 512;
const LIFETIME_MS: Record<Ttl, number> = { '5m': 5 * 60_000, '1h': 60 * 60_000 };

export type InputUsage = {
  input_tokens: number;
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
  cache_creation: { ephemeral_5m_input_tokens: number; ephemeral_1h_input_tokens: number };
};
type Breakpoint = { prefix: Prefix; index: number; ttl: Ttl };

/** Entries are written only at breakpoints, and found by looking back from one. */
export class PromptCache {
  readonly #entries = new Map<string, { ttl: Ttl; usedAt: number }>();

  /** Call `write` when the response begins: until then, other requests cannot read what this one caches. */
  read(request: Request, prompt: Prompt): { usage: InputUsage; write(): void } {
    const now = Date.now();
    const marks = breakpoints(request, prompt).filter(({ prefix }) => prefix.tokens >= MIN_TOKENS);
    // These settings leave the cached tools and system prompt valid, but not the messages.
    const settings = JSON.stringify([request.tool_choice, request.thinking.type, request.output_config?.effort]);
    const key = ({ path, digest }: Prefix) => request.model + digest + (path.startsWith('messages') ? settings : '');

    let read = 0;
    for (const { index } of marks) {
      for (const prefix of prompt.prefixes.slice(Math.max(0, index + 1 - LOOK_BACK_BLOCKS), index + 1).reverse()) {
        const entry = this.#entries.get(key(prefix));
        if (!entry || now - entry.usedAt > LIFETIME_MS[entry.ttl]) continue;
        entry.usedAt = now;
        read = Math.max(read, prefix.tokens);
        break;
      }
    }

    const written = marks.filter(({ prefix }) => prefix.tokens > read);
    const cached = written.at(-1)?.prefix.tokens ?? read;
    const cachedForAnHour = written.findLast(({ ttl }) => ttl === '1h')?.prefix.tokens ?? read;
    return {
      usage: {
        input_tokens: prompt.tokens - cached,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: cached - read,
        cache_creation: {
          ephemeral_5m_input_tokens: cached - cachedForAnHour,
          ephemeral_1h_input_tokens: cachedForAnHour - read,
        },
      },
      write: () => {
        for (const { prefix, ttl } of written) this.#entries.set(key(prefix), { ttl, usedAt: now });
      },
    };
  }
}

function breakpoints(request: Request, { prefixes }: Prompt): Breakpoint[] {
  const automatic = request.cache_control?.ttl;
  const marks: Breakpoint[] = [];
  for (const [index, prefix] of prefixes.entries()) {
    const ttl = index === prefixes.length - 1 ? (automatic ?? prefix.breakpoint) : prefix.breakpoint;
    if (!ttl) continue;
    if (prefix.breakpoint && prefix.breakpoint !== ttl) {
      throw invalid(`${prefix.path}.cache_control.ttl: must match the top-level cache_control, which marks this block`);
    }
    if (ttl === '1h' && marks.at(-1)?.ttl === '5m') {
      throw invalid(
        `${prefix.path}.cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.`,
      );
    }
    marks.push({ prefix, index, ttl });
  }
  if (marks.length > MAX_BREAKPOINTS) {
    throw invalid(`A maximum of ${MAX_BREAKPOINTS} blocks with cache_control may be provided. Found ${marks.length}.`);
  }
  return marks;
}
