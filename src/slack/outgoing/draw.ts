// From stored state to a message.

import { checkpointsOf, getCheckpoint } from '../../store/checkpoints.ts';
import { dispatchesOf } from '../../store/dispatches.ts';
import { placesInLine } from '../../store/line.ts';
import type { Content, Post } from '../../store/posts.ts';
import { getFinding, pushesBy } from '../../store/pulls.ts';
import { getRun, type Run } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';
import type { Frame } from '../cards/checkpoint.ts';
import { findingPost } from '../cards/pull.ts';
import { type Drawn, editableAt, isTicking, type RunView, runCard } from '../cards/run.ts';
import { checkpointPost, dispatchPost, noticePost } from '../cards/thread.ts';

export async function viewOf(db: Db, run: Run): Promise<RunView> {
  const [dispatches, checkpoints] = await Promise.all([dispatchesOf(db, run.id), checkpointsOf(db, run.id)]);
  const pull = run.state.pushed && (await pushesBy(db, 'run_id', run.id)).at(-1)?.link;
  return { run, pull, dispatches, checkpoints, places: await placesInLine(db, run.id), now: Date.now() };
}

/** Undefined when what the post was about is gone. */
export async function draw(
  db: Db,
  post: Post,
  content: Exclude<Content, { kind: 'file' }>,
  frame: Frame,
): Promise<(Drawn & { ticking?: boolean; notBefore?: number }) | undefined> {
  const run = await getRun(db, post.runId);
  if (!run) return undefined;
  if (content.kind === 'notice') return noticePost(content, post.key, run, frame);
  if (content.kind === 'dispatch') return dispatchPost(content, post.key, run, frame);
  if (content.kind === 'finding') {
    const finding = await getFinding(db, content.id);
    return finding && findingPost(finding, run, frame);
  }
  if (content.kind === 'checkpoint') {
    const checkpoint = await getCheckpoint(db, content.id);
    return checkpoint && checkpointPost(checkpoint, run, frame);
  }
  const view = await viewOf(db, run);
  return { ...runCard(view, frame, post.ts !== undefined), ticking: isTicking(view), notBefore: editableAt(view) };
}
