import type { Call } from './team.ts';

/** An HTTP status, or a Slack error code in a 200 answer. */
export type Failure = { status: number; retryAfterSeconds?: number } | { error: string };

type Hook = (call: Call) => unknown;

/** `before` Slack acts on a call, or `after` it has acted but not yet answered. */
type Moment = 'before' | 'after';

/** Faults are set by the `method` of a call, or `*` for any. */
export class Faults {
  readonly #planned: { method: string; fault: Failure | 'lose answer'; times: number }[] = [];
  readonly #hooks = new Set<{ method: string; moment: Moment; run: Hook }>();

  /** Returns a function that ends the fault early, which `times: Infinity` needs. */
  plan(method: string, fault: Failure | 'lose answer', times: number): () => void {
    const planned = { method, fault, times };
    this.#planned.push(planned);
    return () => {
      planned.times = 0;
    };
  }

  take(call: Call): Failure | 'lose answer' | undefined {
    const planned = this.#planned.find(({ method, times }) => times > 0 && matches(method, call));
    if (planned) planned.times--;
    return planned?.fault;
  }

  /** Each matching call waits for `run`. Returns a function that removes the hook. */
  hook(method: string, run: Hook, moment: Moment = 'before'): () => void {
    const hook = { method, moment, run };
    this.#hooks.add(hook);
    return () => void this.#hooks.delete(hook);
  }

  /** Stops the next matching call until `release`. */
  hold(method: string, moment: Moment = 'before'): { reached: Promise<Call>; release: () => void } {
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const reached = new Promise<Call>((resolve) => {
      const stop: Hook = (call) => {
        remove();
        resolve(call);
        return released;
      };
      const remove = this.hook(method, stop, moment);
    });
    return { reached, release };
  }

  async runHooks(call: Call, moment: Moment): Promise<void> {
    for (const hook of this.#hooks) {
      if (hook.moment === moment && matches(hook.method, call)) await hook.run(call);
    }
  }
}

const matches = (method: string, call: Call) => method === '*' || method === call.method;
