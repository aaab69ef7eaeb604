import { Refusal } from './refusal.ts';

export type Rate = {
  perMinute: number;
  burst: number;
  perChannel?: boolean;
};

/** Slack publishes the rates but not the bursts that it tolerates, so those are estimates. */
export const rates = {
  tier2: { perMinute: 20, burst: 20 },
  tier3: { perMinute: 50, burst: 50 },
  tier4: { perMinute: 100, burst: 100 },
  generous: { perMinute: 300, burst: 300 },
  posting: { perMinute: 60, burst: 5, perChannel: true },
} satisfies Record<string, Rate>;

export class RateLimited extends Refusal {
  readonly retryAfterSeconds: number;

  constructor(retryAfterSeconds: number) {
    super('ratelimited');
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Returns a function that takes one token from the bucket `key`, or throws. */
export function createLimiter(scale: number) {
  const buckets = new Map<string, { tokens: number; atMs: number }>();
  return (key: string, { perMinute, burst }: Rate, nowMs: number): void => {
    if (scale === Number.POSITIVE_INFINITY) return;
    const perMs = (perMinute * scale) / 60_000;
    const capacity = Math.max(1, burst * scale);
    const last = buckets.get(key) ?? { tokens: capacity, atMs: nowMs };
    const tokens = Math.min(capacity, last.tokens + (nowMs - last.atMs) * perMs);
    if (tokens < 1) throw new RateLimited(Math.ceil((1 - tokens) / perMs / 1000));
    buckets.set(key, { tokens: tokens - 1, atMs: nowMs });
  };
}
