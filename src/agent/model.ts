import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import pRetry from 'p-retry';
import { trackUsage } from './attempt-usage.ts';
import type { Preamble } from './conversation.ts';
import { blamedPart, explainFailure, isPassing, isTooLong, retryAfterMs } from './model-errors.ts';
import { toReply } from './reply.ts';

export type Usage = { input: number; output: number; cacheRead: number; cacheWrite: number };

/** Dollars for a million tokens. A request whose prompt is longer than `overTokens` costs `factor` times as much. */
export type Price = Usage & { longPrompt?: { overTokens: number; factor: number } };

export type ToolCall = { id: string; name: string; input: unknown };

export type Reply = {
  /** To be replayed as it is. */
  content: Anthropic.ContentBlockParam[];
  text: string;
  /** Each needs a result in the next message. After `cut` they must not run. */
  calls: ToolCall[];
  usage: Usage;
  stop: 'done' | 'tools' | 'continue' | 'cut' | 'refused' | 'full';
  /** Why the model refused, where the API says. */
  refusal?: string;
};

export type Failure = { kind: 'failed'; reason: string; blames: ReturnType<typeof blamedPart> };

type Answer =
  /** `ms` is the time of the successful attempt alone. */
  { kind: 'reply'; reply: Reply; ms: number } | { kind: 'too_long' } | { kind: 'late' } | Failure;

/** Retries inside, and rejects only on abort or with what a callback throws. */
export type Model = (request: {
  preamble: Preamble;
  messages: Anthropic.MessageParam[];
  signal: AbortSignal;
  /** An attempt that takes longer is ended as `late`. Failed attempts and the waits between them do not count. */
  withinMs?: number;
  /** Called for each attempt that the model began but that gave no reply, an aborted one included. */
  onLostAttempt?: (usage: Usage) => Promise<void>;
  beforeRetry?: () => Promise<void>;
}) => Promise<Answer>;

export const DEFAULT_MODELS = { opus: 'claude-opus-5-6', sonnet: 'claude-sonnet-5-6', haiku: 'claude-haiku-5-5' };

export const DEFAULT_PRICES: Record<string, Price> = {
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  'claude-sonnet-5-6': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  'claude-opus-5-5': { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  'claude-sonnet-5-5': { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  'claude-haiku-5-5': {
    input: 0.1,
    output: 0.5,
    cacheRead: 0.01,
    cacheWrite: 0.125,
    longPrompt: { overTokens: 100_000, factor: 5 },
  },
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 },
};

/** The cost of one request. */
export function costUsd(usage: Usage, price: Price): number {
  const kinds = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;
  const promptTokens = usage.input + usage.cacheRead + usage.cacheWrite;
  const factor = price.longPrompt && promptTokens > price.longPrompt.overTokens ? price.longPrompt.factor : 1;
  return (factor * kinds.reduce((sum, kind) => sum + usage[kind] * price[kind], 0)) / 1_000_000;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
const RETRY_FOR_MS = 10 * 60_000;
/** The API pings while the model thinks, so this much silence means a dead connection. */
const STALL_MS = 120_000;

/** The SDK adds these to every request, and any of them could carry another credential. */
function inheritedHeaders(): string[] {
  return process.env.ANTHROPIC_CUSTOM_HEADERS?.match(/[\w-]+(?=\s*:)/g) ?? [];
}

/** Sets a failure of the API apart from an error of the caller's callbacks. */
class AttemptFailed extends Error {}

type Account = { apiKey: string; baseUrl?: string };

/** It sends no credential but the key, and never retries by itself. */
export function modelClient({ apiKey, baseUrl }: Account, timeoutMs: number): Anthropic {
  // Each option that is left undefined is taken from the environment.
  return new Anthropic({
    apiKey,
    baseURL: baseUrl ?? null,
    webhookKey: null,
    logLevel: 'off',
    openTelemetry: false,
    maxRetries: 0,
    timeout: timeoutMs,
    streamIdleTimeout: timeoutMs,
    defaultHeaders: [...inheritedHeaders().map((name) => [name, null]), ['authorization', `Bearer ${apiKey}`]],
  });
}

export function createModel(options: Account & { retryForMs?: number; stallMs?: number }): Model {
  const { apiKey, retryForMs = RETRY_FOR_MS, stallMs = STALL_MS } = options;
  const client = modelClient(options, stallMs);

  return async ({ preamble, messages, signal, withinMs = MAX_TIMER_MS, onLostAttempt, beforeRetry }) => {
    const deadline = performance.now() + retryForMs;
    const request = { ...preamble, cache_control: { type: 'ephemeral' as const }, messages };
    const attempt = async (number: number): Promise<Answer> => {
      if (number > 1) await beforeRetry?.();
      const started = performance.now();
      const stream = client.messages.stream(request, { signal });
      const usageAfter = trackUsage(stream, request);
      const timer = setTimeout(() => stream.abort(), Math.min(withinMs, MAX_TIMER_MS));
      try {
        const message = await stream.finalMessage().finally(() => clearTimeout(timer));
        if (message.stop_reason === null || message.stop_reason === 'schema_enforcement_failed') {
          throw new Error(`the reply was unusable, with stop reason ${message.stop_reason}`);
        }
        return { kind: 'reply', reply: toReply(message), ms: performance.now() - started };
      } catch (cause) {
        const usage = usageAfter(cause);
        if (usage) await onLostAttempt?.(usage);
        if (stream.controller.signal.aborted && !signal.aborted) return { kind: 'late' };
        throw new AttemptFailed('The request failed', { cause });
      }
    };
    try {
      return await pRetry(attempt, {
        signal,
        retries: Number.POSITIVE_INFINITY,
        maxRetryTime: retryForMs,
        minTimeout: 250,
        maxTimeout: 30_000,
        randomize: true,
        shouldRetry: async ({ error }) => {
          if (!(error instanceof AttemptFailed)) return false;
          const waitMs = retryAfterMs(error.cause);
          if (!isPassing(error.cause) || performance.now() + waitMs > deadline) return false;
          await sleep(waitMs, undefined, { signal });
          return true;
        },
      });
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof AttemptFailed)) throw error;
      const { cause } = error;
      if (isTooLong(cause)) return { kind: 'too_long' };
      const reason = explainFailure(cause, preamble.model).replaceAll(apiKey, '[key]');
      return { kind: 'failed', reason, blames: blamedPart(cause) };
    }
  };
}
