import { z } from 'zod';
import { type Account, tellsOf, titleFor, withAccount } from './body.ts';
import { HostError } from './errors.ts';
import type { Api } from './github.ts';

const PULLS = '/repos/{owner}/{repo}/pulls';
const CLOSED_LOOKED_AT = 10;

const side = z.object({
  ref: z.string(),
  sha: z.string().regex(/^\w+$/),
  repo: z.object({ id: z.number() }).nullable(),
});

const pullShape = z
  .object({
    number: z.int(),
    node_id: z.string(),
    state: z.enum(['open', 'closed']),
    draft: z.boolean().default(false),
    body: z.string().nullable(),
    merged_at: z.string().nullable(),
    updated_at: z.iso.datetime({ offset: true }),
    head: side,
    base: side,
  })
  .transform((pull) => ({
    number: pull.number,
    nodeId: pull.node_id,
    state: pull.merged_at ? ('merged' as const) : pull.state,
    draft: pull.draft,
    body: pull.body ?? '',
    updatedAt: Date.parse(pull.updated_at),
    branch: pull.head.repo?.id === pull.base.repo?.id ? pull.head.ref : undefined,
    base: pull.base.ref,
    commit: pull.head.sha,
  }));

export type Pull = z.output<typeof pullShape>;

type Offer = { branch: string; base: string; title: string; account: Account; threadLink?: string };

export const getPull = (api: Api, number: number) => api.get(`${PULLS}/{number}`, { number }, pullShape);

/** Throws unless pull requests can be read. Whether they may be written shows only when one is. */
export async function checkAccess(api: Api): Promise<void> {
  await api.get(PULLS, { per_page: 1 }, z.array(pullShape));
}

/** The branch's open pull request, or else the one that was opened last. */
export async function latestPull(api: Api, branch: string): Promise<Pull | undefined> {
  const query = { head: `${api.owner}:${branch}`, state: 'all', direction: 'desc', per_page: CLOSED_LOOKED_AT };
  const pulls = (await api.get(PULLS, query, z.array(pullShape))).filter((pull) => pull.branch === branch);
  return pulls.find(({ state }) => state === 'open') ?? pulls[0];
}

/** The branch's pull request, which now tells of this push. Safe to repeat from any point. */
export async function openOrUpdate(api: Api, offer: Offer): Promise<Pull> {
  const pull = (await find(api, offer)) ?? (await create(api, offer));
  const body = withAccount(pull.body, offer.account, offer.threadLink);
  if (pull.state !== 'open' || body === pull.body) return pull;
  return api.send(`PATCH ${PULLS}/{number}`, { number: pull.number, body }, pullShape);
}

async function find(api: Api, { branch, account }: Offer): Promise<Pull | undefined> {
  const head = `${api.owner}:${branch}`;
  const ours = (pull: Pull) => pull.branch === branch;
  const open = (await api.list(PULLS, { head, state: 'open' }, z.array(pullShape))).find(ours);
  if (open) return open;
  // People may have merged or closed it before the bot could note that it exists.
  const latest = { head, state: 'closed', sort: 'updated', direction: 'desc', per_page: CLOSED_LOOKED_AT };
  const closed = (await api.get(PULLS, latest, z.array(pullShape))).filter(ours);
  return closed.find((pull) => tellsOf(pull.body, account) || pull.commit === account.commit);
}

async function create(api: Api, offer: Offer, draft = offer.account.doubts.length > 0): Promise<Pull> {
  const { branch: head, base, title, account, threadLink } = offer;
  const body = withAccount('', account, threadLink);
  try {
    return await api.send(`POST ${PULLS}`, { head, base, title: titleFor(title), body, draft }, pullShape);
  } catch (error) {
    if (!(error instanceof HostError) || error.code !== 'refused') throw error;
    // Private repositories on some plans have no drafts.
    if (draft && /draft pull requests are not supported/i.test(error.message)) {
      return create(api, { ...offer, title: `[Not verified] ${title}` }, false);
    }
    if (/already exists/i.test(error.message)) throw new HostError('away', 'A pull request was opened meanwhile.');
    throw error;
  }
}

/** The REST API cannot do this. */
export function setDraft(api: Api, { nodeId }: Pull, draft: boolean): Promise<void> {
  const name = draft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
  return api.mutate(`mutation($id: ID!) { ${name}(input: { pullRequestId: $id }) { clientMutationId } }`, {
    id: nodeId,
  });
}
