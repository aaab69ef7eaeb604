import { folderLink } from '../forge/host.ts';
import { settingsFor } from './job.ts';
import type { Pass } from './pass.ts';
import { recordsOwner } from './push/run-records.ts';
import { RECORDS_BRANCH } from './repository/starting-point.ts';
import { headingOf } from './titles.ts';

/** Keeps the card's heading, and its link to the records, in step with the run. */
export async function syncOrigin(pass: Pass): Promise<void> {
  const { origin } = pass.run;
  const owner = pass.recorded.size > 0 && recordsOwner(pass.run);
  const { host } = settingsFor(pass);
  const records = owner
    ? { branch: RECORDS_BRANCH, url: host && folderLink(host, RECORDS_BRANCH, `.planning/${owner}`) }
    : undefined;
  const title = headingOf(pass);
  if (title === origin.title && JSON.stringify(records) === JSON.stringify(origin.recordsAt)) return;
  await pass.update({ origin: { ...origin, title, recordsAt: records } });
}
