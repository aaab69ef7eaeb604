import type { Forge } from '../forge.ts';
import type { Credentials } from '../host.ts';
import { connect } from './api.ts';
import { listFeedback } from './feedback.ts';
import { checkAccess, getPull, latestPull, openOrUpdate, setDraft } from './pulls.ts';

export async function connectForge(page: string, credentials: Credentials): Promise<Forge> {
  const connection = await connect(page, credentials);
  const withSignal = (signal?: AbortSignal): Forge => {
    const api = connection.api(signal);
    return {
      withSignal,
      gitToken: connection.token,
      checkAccess: () => checkAccess(api),
      getPull: (number) => getPull(api, number),
      latestPull: (branch) => latestPull(api, branch),
      openOrUpdate: (input) => openOrUpdate(api, input),
      setDraft: (pull, draft) => setDraft(api, pull, draft),
      listFeedback: (pull, earlier = []) => listFeedback(api, pull, earlier),
      pullLink: (number, part) => `${page}/pull/${number}${part === 'ci' ? '/checks' : ''}`,
    };
  };
  return withSignal();
}
