// Sending work back can make a stopped run live again, so it keeps to the limit on open runs.

import type { Problem } from '../../domain/event.ts';
import { Refusal } from '../../engine/errors.ts';
import { reserveRunSlot } from '../../engine/run-limit.ts';
import { getRun } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import type { Message } from '../blocks/layout.ts';
import { join, md, quote } from '../blocks/text.ts';
import { say } from '../cards/ephemeral.ts';
import type { Context } from '../client/context.ts';
import { describe } from '../wording/describe.ts';

/** The answer if the run cannot be reopened for `text`, which it gives back. Call it before locking the run's row. */
export async function reserveSlotToSendBack(
  { engine }: Context,
  tx: Tx,
  runId: string,
  text: string,
): Promise<Message | undefined> {
  if ((await getRun(tx.db, runId))?.state.status === 'live') return undefined;
  try {
    await reserveRunSlot(engine, tx);
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return notSentBack(error.event, text);
  }
}

/** A form closes when it is submitted, so its text is quoted for the next attempt. */
export const notSentBack = (reason: Problem, text: string): Message =>
  say(join([md`Nothing was sent back. ${describe(reason)} You wrote:`, quote(text)]));
