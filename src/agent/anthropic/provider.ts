import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import pRetry from 'p-retry';
import type { Completion, ModelProvider } from '../model.ts';
import { trackUsage } from './attempt-usage.ts';
import { blamedPart, explainFailure, isRetryable, isTooLong, retryAfterMs } from './errors.ts';
import { toReply } from './reply.ts';

const CHECK_TIMEOUT_MS = 10_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
const RETRY_FOR_MS = 10 * 60_000;
/** The API pings while the model thinks, so this much silence means a dead connection. */
const STALL_MS = 120_000;

/** The SDK adds these to every request, and any of them could carry another credential. */
function inheritedHeaders(): string[] {
  return process.env.ANTHROPIC_CUSTOM_HEADERS?.match(/[\w-]+(?=\s*:)/g) ?? [];
}

/** Distinguishes a failure of the API from an error in the caller's callbacks. */
class AttemptFailed extends Error {}

type Account = { apiKey: string; baseUrl?: string };

/** It sends no credential but the key, and never retries by itself. */
function modelClient({ apiKey, baseUrl }: Account, timeoutMs: number): Anthropic {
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

export function anthropicProvider(options: Account & { retryForMs?: number; stallMs?: number }): ModelProvider {
  const { apiKey, retryForMs = RETRY_FOR_MS, stallMs = STALL_MS } = options;
  const client = modelClient(options, stallMs);

  const complete: ModelProvider['complete'] = async ({
    preamble,
    messages,
    signal,
    withinMs = MAX_TIMER_MS,
    onLostAttempt,
    beforeRetry,
  }) => {
    const deadline = performance.now() + retryForMs;
    const request = { ...preamble, cache_control: { type: 'ephemeral' as const }, messages };
    const attempt = async (number: number): Promise<Completion> => {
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
          if (!isRetryable(error.cause) || performance.now() + waitMs > deadline) return false;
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

  async function check(model: string) {
    try {
      await client.models.retrieve(model, {}, { timeout: CHECK_TIMEOUT_MS });
      return undefined;
    } catch (error) {
      // A gateway may serve messages and nothing else, so only a refused key is certain.
      return { problem: explainFailure(error, model), wrong: error instanceof Anthropic.AuthenticationError };
    }
  }

  return { complete, check };
}
