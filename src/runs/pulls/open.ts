// The `pull` job: gets a branch's approved pushes into its one pull request.

import { ForgeError } from '../../forge/errors.ts';
import type { Forge, Pull } from '../../forge/forge.ts';
import type { Host } from '../../forge/host.ts';
import { mapStrings } from '../../plan/map-strings.ts';
import { CARD_KEY, getPost, touchCard } from '../../store/posts.ts';
import { keyIn, type Push, pushesBy, savePush, startWatch } from '../../store/pulls.ts';
import { getRun, type Run } from '../../store/runs.ts';
import type { Engine } from '../engine.ts';
import { delayMs, failureOf, hostOf, stateOf, tellOnce } from './host.ts';

const GIVE_UP_MS = 3 * 24 * 60 * 60_000;

/** The address of a message. */
export type LinkTo = (channel: string, ts: string) => string;

export async function openPulls(engine: Engine, linkTo: LinkTo, branchKey: string, signal: AbortSignal): Promise<void> {
  const { store } = engine;
  for (const push of await pushesBy(store.db, 'waits_on', branchKey)) {
    const run = await getRun(store.db, push.runId);
    const reached = run && (await hostOf(engine, run, signal));
    if (!run || !reached) {
      await store.transaction(async (tx) => {
        await savePush(tx, { ...push, link: { state: 'compare', url: push.link.url } }, { waits_on: null });
        if (run) await touchCard(tx, run, 'urgent');
      });
      continue;
    }
    const ts = (await getPost(store.db, run.id, CARD_KEY))?.ts;
    try {
      await offer(engine, { ...reached, run, push, threadLink: ts && linkTo(run.channel, ts) });
    } catch (cause) {
      const error = failureOf(engine, run, signal, cause);
      const final = error.code === 'refused' || Date.now() - push.createdAt > GIVE_UP_MS;
      await store.transaction(async (tx) => {
        const next = final ? 'Open one from the link on the card.' : 'The bot keeps trying.';
        const problem = `${error.message} ${next}`;
        await savePush(
          tx,
          { ...push, link: { state: 'compare', url: push.link.url, problem } },
          final ? { waits_on: null } : {},
        );
        if (push.link.state !== 'compare' || push.link.problem !== problem) await touchCard(tx, run, 'urgent');
        const text = `The work is pushed, but is not in a pull request. ${problem}`;
        if (final || error.code === 'denied') await tellOnce(tx, run, `failed:${push.commit}:${final}`, text, true);
        if (!final) tx.enqueue('pull', branchKey, delayMs(reached.host, push.createdAt, error));
      });
      // Later pushes wait, so that the body tells of them in order.
      if (!final) return;
    }
  }
}

type Offering = { forge: Forge; host: Host; run: Run; push: Push; threadLink?: string };

async function offer({ store, settings }: Engine, { forge, host, run, push, threadLink }: Offering): Promise<void> {
  const { repository, branch, baseBranch: base, requester, title, recordsAt } = run.origin;
  const { redact } = settings;
  const description = {
    ...mapStrings(push.told, redact),
    commit: push.commit,
    run: run.id,
    requestedBy: requester.name,
    recordsUrl: recordsAt?.url,
  };
  const pull = await forge.openOrUpdate({
    branch,
    base,
    title: redact(push.told.title ?? title),
    push: description,
    threadLink,
  });
  const { number } = pull;
  const key = keyIn(repository, number);
  const draft = wantsDraft(pull, await pushesBy(store.db, 'pull', key), push);
  const changed = draft !== pull.draft && (await forge.setDraft(pull, draft).then(() => true, unlessTemporary));
  const link = { state: stateOf(changed ? { ...pull, draft } : pull), number, url: forge.pullLink(number) };
  await store.transaction(async (tx) => {
    if (pull.state === 'open') await startWatch(tx, key, host.pollMs);
    await savePush(tx, { ...push, link }, { waits_on: null, pull: key });
    await touchCard(tx, run, 'urgent');
    const text = `This work is not verified, and the git host would not make pull request #${number} a draft.`;
    if (draft && link.state === 'open') await tellOnce(tx, run, `no-draft:${push.commit}`, text, true);
  });
}

function unlessTemporary(error: unknown): false {
  if (error instanceof ForgeError && error.code !== 'unavailable') return false;
  throw error;
}

/** Unverified work makes a draft. The bot undoes only that, once every such phase has been pushed again, verified. */
function wantsDraft(pull: Pull, earlier: Push[], push: Push): boolean {
  const unverified = ({ told }: Push) => told.doubts.length > 0;
  const latest = (pushes: Push[]) => [...new Map(pushes.map((one) => [one.told.phaseId, one])).values()];
  if (pull.state !== 'open') return pull.draft;
  if (unverified(push)) return true;
  return pull.draft && !(latest(earlier).some(unverified) && !latest([...earlier, push]).some(unverified));
}
