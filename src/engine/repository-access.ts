import { ForgeError } from '../forge/errors.ts';
import type { Forge, ForgeAdapters } from '../forge/forge.ts';
import { pageOf } from '../forge/host.ts';
import { Clone } from '../workspace/git/clone.ts';
import { GitError } from '../workspace/git/errors.ts';
import type { RepositorySettings } from './settings.ts';

/** `connectForge` is there when the repository has pull requests. Its first call loads the client. */
export type RepositoryAccess = { settings: RepositorySettings; clone: Clone; connectForge?: () => Promise<Forge> };

export function connectRepository(
  cloneDir: string,
  settings: RepositorySettings,
  forges: ForgeAdapters,
  redact?: (text: string) => string,
): RepositoryAccess {
  const { remote, host } = settings;
  const adapter = host && forges[host.kind];
  if (!adapter || !host.credentials) return { settings, clone: new Clone(cloneDir, remote, redact) };
  const { page, credentials } = host;
  let connected: Promise<Forge> | undefined;
  const connectForge = () => {
    connected ??= adapter.connect(page, credentials);
    return connected;
  };
  const renew = async () => (await connectForge()).gitToken().catch(asGitError);
  const appPushes =
    'appId' in credentials && /^https?:/.test(remote.url) && pageOf(remote.url)?.origin === new URL(page).origin;
  return { settings, connectForge, clone: new Clone(cloneDir, appPushes ? { ...remote, renew } : remote, redact) };
}

function asGitError(error: unknown): never {
  if (!(error instanceof ForgeError)) throw error;
  throw new GitError(
    error.code === 'unavailable' ? 'unreachable' : 'auth',
    `The bot's App got no token from the git host. ${error.message}`,
  );
}
