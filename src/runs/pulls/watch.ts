// The `watch` job: one look at an open pull request. It queues its own next look, until the watch ends.

import { failureExcerpt } from '../../agent/excerpt.ts';
import type { Feedback, Forge } from '../../forge/forge.ts';
import type { Host } from '../../forge/host.ts';
import { shorten } from '../../plan/format.ts';
import { post, touchCard } from '../../store/posts.ts';
import {
  addFinding,
  type Finding,
  type Found,
  getWatch,
  moveWatch,
  type PullLink,
  pushesBy,
  savePush,
  settleFinding,
  standingFindings,
  type Watch,
} from '../../store/pulls.ts';
import { getRun, type Run } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Engine } from '../engine.ts';
import { hashOf } from '../hash.ts';
import { delayMs, failureOf, hostOf, stateOf, tellOnce } from './host.ts';
import { earlierWithSameCode } from './same-code.ts';

/** So that nobody at the host can flood a thread. */
const MAX_STANDING = 20;
const MAX_CHECKS_READ = 8;
const DETAIL_CHARS = 8000;
const FINDING_CHARS = 100_000;
const NAME_CHARS = 100;
/** Timers may fire a little early. */
const EARLY_MS = 20;

type State = Exclude<PullLink['state'], 'compare'>;
/** `commit` is the bot's latest push of code. */
type Watched = { watch: Watch; run: Run; number: number; commit: string };

const ENDINGS: Partial<Record<State, string>> = {
  merged: 'is merged.',
  closed: 'was closed without being merged.',
  unwatched: 'is no longer watched. The next push from the bot starts the watch again.',
};

export async function watchPull(engine: Engine, key: string, signal: AbortSignal): Promise<void> {
  const { store } = engine;
  const watch = await getWatch(store.db, key);
  if (!watch) return;
  const earlyMs = watch.due_at - Date.now();
  if (earlyMs > EARLY_MS) return store.transaction(async (tx) => tx.enqueue('watch', key, earlyMs));

  // News goes to the thread of the latest push.
  const latest = (await pushesBy(store.db, 'pull', key)).at(-1);
  const run = latest && (await getRun(store.db, latest.runId));
  if (!run || latest.link.state === 'compare')
    return void (await store.transaction((tx) => moveWatch(tx, watch, undefined)));
  const watched = { watch, run, number: latest.link.number, commit: latest.commit };
  const reached = await hostOf(engine, run, signal);
  if (!reached) return end(engine, watched, 'unwatched');
  const expired = Date.now() - watch.pushed_at > reached.host.watchMs;
  try {
    await look(engine, watched, reached, expired);
  } catch (cause) {
    const error = failureOf(engine, run, signal, cause);
    if (expired) return end(engine, watched, 'unwatched');
    await store.transaction(async (tx) => {
      await moveWatch(tx, watch, delayMs(reached.host, watch.pushed_at, error));
      // A token that has just run out is renewed at the next look.
      if (error.code !== 'denied' || (error.details.status === 401 && !('token' in (reached.host.credentials ?? {}))))
        return;
      await tellOnce(
        tx,
        run,
        `blind:${key}`,
        `Pull request #${watched.number} cannot be watched. ${error.message}`,
        true,
      );
    });
  }
}

async function look(engine: Engine, watched: Watched, { forge, host }: { forge: Forge; host: Host }, expired: boolean) {
  const { watch, run, number } = watched;
  const pull = await forge.getPull(number);
  if (pull.state !== 'open' || expired) return end(engine, watched, pull.state === 'open' ? 'unwatched' : pull.state);

  const earlier = pull.commit === watched.commit ? [] : await earlierWithSameCode(engine, run, pull.commit);
  const { unresolved, unreadable } = await forge.listFeedback(pull, earlier);
  const known = await standingFindings(engine.store.db, watch.pull);
  const settled = known.filter(({ keys }) => !unresolved.some(({ key }) => keys.includes(key)));
  const fresh = unresolved.filter(({ key }) => !known.some(({ keys }) => keys.includes(key)));
  const groups = [
    fresh.filter(({ kind }) => kind === 'ci'),
    ...fresh.filter(({ kind }) => kind === 'review').map((one) => [one]),
  ];
  const found: Found[] = [];
  for (const group of groups
    .filter(({ length }) => length > 0)
    .slice(0, MAX_STANDING - known.length + settled.length)) {
    found.push(await read(engine, group, { number, url: forge.pullLink(number) }));
  }

  await engine.store.transaction(async (tx) => {
    if (!(await moveWatch(tx, watch, delayMs(host, Math.max(watch.pushed_at, pull.updatedAt))))) return;
    await show(tx, watch, stateOf(pull));
    await settle(tx, settled);
    for (const one of found) {
      const id = hashOf(run.id, watch.pull, one.keys);
      await addFinding(tx, watch.pull, { id, runId: run.id }, one);
      await redrawFinding(tx, run, id);
    }
    const text = `Some failures of CI on pull request #${number} may not show here: the bot may not read ${unreadable.join(' or ')}. Ask the operator to grant that.`;
    if (unreadable.length > 0) await tellOnce(tx, run, `unreadable:${watch.pull}`, text);
  });
}

async function read(
  { settings: { redact } }: Engine,
  group: Feedback[],
  at: { number: number; url: string },
): Promise<Found> {
  const kind = group[0]?.kind ?? 'ci';
  const texts: string[] = [];
  for (const feedback of group.slice(0, MAX_CHECKS_READ)) texts.push(...(await feedback.details()));
  const cut = kind === 'ci' ? failureExcerpt : shorten;
  let room = FINDING_CHARS;
  const details: string[] = [];
  for (const text of texts) {
    const excerpt = cut(redact(text), DETAIL_CHARS);
    room -= excerpt.length;
    if (room < 0) break;
    details.push(excerpt);
  }
  if (details.length < texts.length) details.push(`${texts.length - details.length} more are left out for length.`);
  const names = group.map(({ name }) => shorten(redact(name), NAME_CHARS));
  return {
    ...at,
    kind,
    names,
    details,
    keys: group.map(({ key }) => key),
    outsider: group.some((one) => one.outsider),
  };
}

function end({ store }: Engine, { watch, run, number }: Watched, state: State): Promise<void> {
  return store.transaction(async (tx) => {
    if (!(await moveWatch(tx, watch, undefined))) return;
    await show(tx, watch, state);
    await settle(tx, await standingFindings(tx.db, watch.pull));
    await tellOnce(tx, run, `${state}:${watch.pull}`, `Pull request #${number} ${ENDINGS[state]}`);
  });
}

/** On the card of every run that has pushed to it. */
async function show(tx: Tx, { pull }: Watch, state: State): Promise<void> {
  for (const push of await pushesBy(tx.db, 'pull', pull)) {
    if (push.link.state === state || push.link.state === 'compare') continue;
    await savePush(tx, { ...push, link: { ...push.link, state } });
    const run = await getRun(tx.db, push.runId);
    if (run) await touchCard(tx, run, 'urgent');
  }
}

async function settle(tx: Tx, findings: Finding[]): Promise<void> {
  for (const { id, runId } of findings) {
    await settleFinding(tx, id);
    const run = await getRun(tx.db, runId);
    if (run) await redrawFinding(tx, run, id);
  }
}

export const redrawFinding = (tx: Tx, run: Run, id: string) =>
  post(tx, run, `finding:${id}`, { kind: 'finding', id }, 'urgent');
