// The interface to a model's API. Each provider implements it in a folder beside this file.
import type { ContentBlock, Message, Preamble } from './messages.ts';

export type Usage = { input: number; output: number; cacheRead: number; cacheWrite: number };

/** Dollars for a million tokens. A request whose prompt is longer than `overTokens` costs `factor` times as much. */
export type Price = Usage & { longPrompt?: { overTokens: number; factor: number } };

export type ToolCall = { id: string; name: string; input: unknown };

export type Reply = {
  /** To be replayed as it is. */
  content: ContentBlock[];
  text: string;
  /** Each needs a result in the next message. After `cut` they must not run. */
  calls: ToolCall[];
  usage: Usage;
  stop: 'done' | 'tools' | 'continue' | 'cut' | 'refused' | 'full';
  /** Why the model refused, where the API says. */
  refusal?: string;
};

/** `blames` is the part of the request that the API rejected, if any. */
export type ModelFailure = { kind: 'failed'; reason: string; blames: 'image' | 'history' | 'model' | undefined };

export type Completion =
  /** `ms` is the time of the successful attempt alone. */
  { kind: 'reply'; reply: Reply; ms: number } | { kind: 'too_long' } | { kind: 'late' } | ModelFailure;

type ModelRequest = {
  preamble: Preamble;
  messages: Message[];
  signal: AbortSignal;
  /** An attempt that takes longer is ended as `late`. Failed attempts and the waits between them do not count. */
  withinMs?: number;
  /** Called for each attempt that the model began but that gave no reply, an aborted one included. */
  onLostAttempt?: (usage: Usage) => Promise<void>;
  beforeRetry?: () => Promise<void>;
};

export type ModelProvider = {
  /** Retries inside, and rejects only on abort or with what a callback throws. */
  complete(request: ModelRequest): Promise<Completion>;
  /** Why a model cannot be used, at no cost. `wrong`: a setting is at fault, and waiting will not help. */
  check(model: string): Promise<{ problem: string; wrong: boolean } | undefined>;
};

/** The cost of one request. */
export function costUsd(usage: Usage, price: Price): number {
  const kinds = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;
  const promptTokens = usage.input + usage.cacheRead + usage.cacheWrite;
  const factor = price.longPrompt && promptTokens > price.longPrompt.overTokens ? price.longPrompt.factor : 1;
  return (factor * kinds.reduce((sum, kind) => sum + usage[kind] * price[kind], 0)) / 1_000_000;
}
