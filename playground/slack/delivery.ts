import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { Violation } from './refusal.ts';
import type { EnvelopeType, Outcome, Sockets } from './sockets.ts';
import type { Team } from './team.ts';

export type Ack = {
  /** Undefined for an empty ack. */
  payload: unknown;
  latencyMs: number;
};

function encode(type: EnvelopeType, payload: object): { body: string; contentType: string } {
  if (type === 'events_api') return { body: JSON.stringify(payload), contentType: 'application/json' };
  const fields = type === 'interactive' ? { payload: JSON.stringify(payload) } : payload;
  const body = new URLSearchParams(Object.entries(fields)).toString();
  return { body, contentType: 'application/x-www-form-urlencoded' };
}

/** Carries payloads to the app, over Socket Mode or signed HTTP, and holds it to the deadline for an ack. */
export class Delivery {
  readonly signingSecret = randomBytes(16).toString('hex');
  readonly #team: Team;
  readonly #sockets: Sockets;
  #requestUrl: string | undefined;

  constructor(team: Team, sockets: Sockets) {
    this.#team = team;
    this.#sockets = sockets;
  }

  /** Switches to HTTP, once the address has answered the challenge. */
  async useRequestUrl(url: string): Promise<void> {
    const challenge = randomUUID();
    const outcome = await this.#post(url, 'events_api', { type: 'url_verification', challenge }, 0);
    if ('lost' in outcome) throw new Error(`${url} failed Slack's challenge: ${outcome.lost}`);
    if (!JSON.stringify(outcome).includes(challenge)) throw new Error(`${url} did not echo Slack's challenge`);
    this.#requestUrl = url;
  }

  async send(type: EnvelopeType, payload: object, retryAttempt = 0): Promise<Ack | { lost: string }> {
    const started = performance.now();
    const { deadlineMs } = this.#team;
    const deadline = this.#team.now() + deadlineMs;
    let timer: NodeJS.Timeout | undefined;
    const outcome = await Promise.race([
      this.#requestUrl
        ? this.#post(this.#requestUrl, type, payload, retryAttempt)
        : this.#sockets.send(type, payload, retryAttempt),
      new Promise<undefined>((resolve) => {
        timer = setTimeout(resolve, deadlineMs, undefined);
      }),
    ]);
    clearTimeout(timer);
    if (outcome && 'lost' in outcome) return outcome;
    // Echoes may be in flight when a test moves the clock, so events are held to real time only.
    if (!outcome || (type !== 'events_api' && this.#team.now() > deadline)) {
      const lost = `no ack within ${deadlineMs / 1000} seconds`;
      this.#team.recordViolation(type, new Violation('operation_timeout', lost));
      return { lost };
    }
    const empty = Object.keys(outcome.payload ?? {}).length === 0;
    return { payload: empty ? undefined : outcome.payload, latencyMs: performance.now() - started };
  }

  async #post(url: string, type: EnvelopeType, payload: object, retryAttempt: number): Promise<Outcome> {
    const { body, contentType } = encode(type, payload);
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac('sha256', this.signingSecret).update(`v0:${timestamp}:${body}`).digest('hex');
    const headers = {
      'content-type': contentType,
      'x-slack-request-timestamp': timestamp,
      'x-slack-signature': `v0=${signature}`,
      ...(retryAttempt > 0 && { 'x-slack-retry-num': String(retryAttempt), 'x-slack-retry-reason': 'http_timeout' }),
    };
    try {
      const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual' });
      const text = await response.text();
      if (!response.ok) return { lost: `the app answered ${response.status}` };
      if (!text) return { payload: undefined };
      return { payload: response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : { text } };
    } catch (error) {
      return { lost: `the request failed (${error})` };
    }
  }
}
