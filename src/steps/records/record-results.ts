import { quotedPart } from '../../engine/byline.ts';
import { type Needs, settingsFor } from '../../engine/context.ts';
import { RECORDS_BRANCH } from '../../engine/repository/branch-names.ts';
import { folderLink } from '../../forge/host.ts';
import { steeringOf } from '../../store/steering.ts';
import { type Returned, returnsInOrder, returnsOf } from '../returns.ts';
import { entryKey, type RecordContext, resultRecord } from './entries.ts';

type Context = RecordContext & Needs<'store' | 'repositories' | 'record' | 'update'>;

/** Writes the returns and steering so far into progress.md, but for returns that are `deferred` until their push. */
export async function recordResults(ctx: Context, deferred?: (returned: Returned) => boolean): Promise<void> {
  const ready = returnsInOrder(ctx).filter((returned) => !deferred?.(returned));
  await ctx.record(ready.map((returned) => resultRecord(ctx, returned)));
  await recordSteering(ctx);
  await linkRecords(ctx);
}

/** Writes each message once: under the first result that it affected, else under the last when no agent is working. */
async function recordSteering(ctx: Context): Promise<void> {
  const { run } = ctx;
  const returned = returnsOf(ctx);
  if (returned.length === 0) return;
  const idle = [...ctx.dispatches.values()].every(({ state }) => state.status === 'returned');
  const records = (await steeringOf(ctx.store.db, run.id)).flatMap((message) => {
    const reader = returned.find(({ dispatch }) => (dispatch.progress.steeringSeq ?? 0) >= message.seq);
    const under = reader ?? (idle ? returned.at(-1) : undefined);
    if (!under || !message.text || message.answers) return [];
    const part = quotedPart(reader ? 'Steering' : 'Steering, after this result', message);
    return { key: `steering-${run.id}-${message.seq}-${message.at}`, entryKey: entryKey(run, under), part };
  });
  await ctx.record(records);
}

/** For the card and the pull request, once there is something to link to. */
async function linkRecords(ctx: Context): Promise<void> {
  const { origin } = ctx.run;
  if (!origin.recordsOwner || ctx.recorded.size === 0) return;
  const { host } = settingsFor(ctx);
  const url = host && folderLink(host, RECORDS_BRANCH, `.planning/${origin.recordsOwner}`);
  if (origin.recordsAt && origin.recordsAt.url === url) return;
  await ctx.update({ origin: { ...origin, recordsAt: { branch: RECORDS_BRANCH, url } } });
}
