// What the jobs that talk to the git host share.
import { ForgeError } from '../../forge/errors.ts';
import type { Pull } from '../../forge/forge.ts';
import type { Host } from '../../forge/host.ts';
import { postOnce } from '../../store/posts.ts';
import type { Run } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Engine } from '../engine.ts';

const SLOWEST = 20;
const QUIET_SHARE = 0.1;

/** Undefined when the operator has since taken the repository, or its credentials, out of the settings. */
export async function hostOf(engine: Engine, { origin }: Run, signal: AbortSignal) {
  const { settings, connectForge } = engine.sources.get(origin.repository) ?? {};
  return settings?.host && connectForge && { host: settings.host, forge: (await connectForge()).withSignal(signal) };
}

/** The longer nothing has happened, the less often the host is asked. A time that the host has named wins. */
export function delayMs({ pollMs }: Host, quietSince: number, error?: ForgeError): number {
  const usual = Math.min(Math.max((Date.now() - quietSince) * QUIET_SHARE, pollMs), pollMs * SLOWEST);
  return Math.max(usual, (error?.details.retryAt ?? 0) - Date.now());
}

/** Gives a failure of the host as a value, and throws all others. */
export function failureOf(engine: Engine, run: Run, signal: AbortSignal, error: unknown): ForgeError {
  signal.throwIfAborted();
  if (!(error instanceof ForgeError)) throw error;
  const message = engine.settings.redact(error.message);
  engine.log.warn({ run: run.id, reason: message }, 'The git host could not be used');
  return new ForgeError(error.code, message, error.details);
}

export const stateOf = ({ state, draft }: Pull): Pull['state'] | 'draft' =>
  state === 'open' && draft ? 'draft' : state;

export const tellOnce = (tx: Tx, run: Run, key: string, text: string, notify = false) =>
  postOnce(tx, run, `pull:${key}`, { kind: 'notice', text, notify });
