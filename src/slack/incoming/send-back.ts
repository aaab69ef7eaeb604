// Sending work back can make a stopped run live again, so it keeps to the limit on open runs.
import { takeRoom } from '../../runs/commands/room.ts';
import { Refusal } from '../../runs/errors.ts';
import { getRun } from '../../store/runs.ts';
import type { Tx } from '../../store/store.ts';
import { say } from '../cards/answers.ts';
import type { Context } from '../context.ts';
import type { Message } from '../layout.ts';
import { join, md, quote } from '../text.ts';

/** The answer if the run cannot be reopened for `text`, which it gives back. Call it before locking the run's row. */
export async function noRoomToSendBack(
  { engine }: Context,
  tx: Tx,
  runId: string,
  text: string,
): Promise<Message | undefined> {
  if ((await getRun(tx.db, runId))?.status === 'live') return undefined;
  try {
    await takeRoom(engine, tx);
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return notSentBack(error.message, text);
  }
}

/** A form closes when it is submitted, so its text is quoted for the next attempt. */
export const notSentBack = (reason: string, text: string): Message =>
  say(join([md`Nothing was sent back. ${reason} You wrote:`, quote(text)]));
