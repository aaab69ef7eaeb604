import type { Reader } from '../../workspace/git/reader.ts';
import { forkPoint } from '../../workspace/git/start.ts';
import { Refusal } from '../errors.ts';
import { RECORDS_BRANCH } from './starting-point.ts';

/** Git keeps `a` and `a/b` as a file and a folder of one name, so a remote cannot have both. */
export function checkBranchNames(heads: Map<string, string>, wanted: string[]): void {
  for (const branch of wanted) {
    const other = [...heads.keys()].find((name) => branch.startsWith(`${name}/`) || name.startsWith(`${branch}/`));
    if (other === undefined) continue;
    throw new Refusal(
      `The repository has a branch named ${other}, so git cannot create ${branch}, which the bot pushes to. Rename or delete ${other}, then try again.`,
    );
  }
}

/** Records must never land on a branch of people's that happens to have the name. */
export async function checkRecordsBranch(reader: Reader, heads: Map<string, string>, base: string): Promise<void> {
  checkBranchNames(heads, [RECORDS_BRANCH]);
  const tip = heads.get(RECORDS_BRANCH);
  if (!tip || !(await forkPoint(reader.git, tip, base))) return;
  // Someone may have merged the records by mistake, which leaves them what they are.
  const paths = [...(await reader.list(tip)).keys()];
  if (paths.every((path) => /^(?:\.planning|\.omc)\//.test(path))) return;
  throw new Refusal(
    `The branch ${RECORDS_BRANCH} holds code, and the bot needs that name for the records of its runs. Rename or delete it, then try again.`,
  );
}
