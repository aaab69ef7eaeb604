import { HostError } from '../../forge/errors.ts';
import type { GitHub } from '../../forge/github.ts';
import { pageOf } from '../../forge/host.ts';
import { Clone } from '../../workspace/git/clone.ts';
import { GitError } from '../../workspace/git/errors.ts';
import type { RepositorySettings } from '../settings.ts';

/** `github` is there when the repository has pull requests. Its first call loads the client. */
export type Source = { settings: RepositorySettings; clone: Clone; github?: () => Promise<GitHub> };

export function sourceAt(cloneDir: string, settings: RepositorySettings, redact?: (text: string) => string): Source {
  const { remote, host } = settings;
  if (!host?.credentials) return { settings, clone: new Clone(cloneDir, remote, redact) };
  const { page, credentials } = host;
  let connected: Promise<GitHub> | undefined;
  const github = () => {
    connected ??= import('../../forge/github.ts').then(({ connect }) => connect(page, credentials));
    return connected;
  };
  const renew = async () => (await github()).token().catch(asGitError);
  const appPushes =
    'appId' in credentials && /^https?:/.test(remote.url) && pageOf(remote.url)?.origin === new URL(page).origin;
  return { settings, github, clone: new Clone(cloneDir, appPushes ? { ...remote, renew } : remote, redact) };
}

function asGitError(error: unknown): never {
  if (!(error instanceof HostError)) throw error;
  throw new GitError(error.code === 'away' ? 'unreachable' : 'auth', `The GitHub App got no token. ${error.message}`);
}
