// Where a repository's pages are, from its git address alone.

export const HOST_KINDS = ['github', 'gitlab', 'bitbucket', 'azure', 'gitea'] as const;
export type HostKind = (typeof HOST_KINDS)[number];

export type Credentials = { token: string } | { appId: string; privateKey: string };

export type Host = {
  kind: HostKind;
  /** The repository's page, with no slash at the end. */
  page: string;
  /** With these the bot opens and watches pull requests, where the host has a `ForgeAdapter`. */
  credentials?: Credentials;
  pollMs: number;
  watchMs: number;
};

const KNOWN: [RegExp, HostKind][] = [
  [/^github\.|\.ghe\.com$/, 'github'],
  [/^gitlab\./, 'gitlab'],
  [/^bitbucket\.org$/, 'bitbucket'],
  [/^dev\.azure\.com$|^[^.]+\.visualstudio\.com$/, 'azure'],
  [/^codeberg\.org$|^(gitea|forgejo)\./, 'gitea'],
];

/** Undefined for a local path. An SSH address is taken to have its pages on the same host. */
export function pageOf(address: string): URL | undefined {
  const url = address.includes('://') ? address : address.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  if (!/^(https?|ssh|git):/i.test(url) || !URL.canParse(url)) return undefined;
  const { protocol, origin, hostname, pathname } = new URL(url);
  const site = protocol.startsWith('http') ? origin : `https://${hostname.replace(/^(alt)?ssh\.(?=git)/i, '')}`;
  const page = site + pathname.replace(/(\.git)?\/*$/i, '');
  return URL.canParse(page) ? new URL(page) : undefined;
}

export const kindOf = ({ hostname }: URL): HostKind | undefined => KNOWN.find(([name]) => name.test(hostname))?.[1];

export function compareLink(
  { kind, page }: Pick<Host, 'kind' | 'page'>,
  baseBranch: string,
  ownBranch: string,
): string {
  const [base, branch] = [baseBranch, ownBranch].map((name) => encodeURIComponent(name).replaceAll('%2F', '/'));
  const paths: Record<HostKind, string> = {
    github: `compare/${base}...${branch}`,
    gitea: `compare/${base}...${branch}`,
    gitlab: `-/compare/${base}...${branch}`,
    bitbucket: `branches/compare/${branch}%0D${base}`,
    azure: `branchCompare?baseVersion=GB${base}&targetVersion=GB${branch}`,
  };
  return `${page}/${paths[kind]}`;
}

export function folderLink({ kind, page }: Pick<Host, 'kind' | 'page'>, branch: string, folder: string): string {
  const paths: Record<HostKind, string> = {
    github: `/tree/${branch}/${folder}`,
    gitea: `/src/branch/${branch}/${folder}`,
    gitlab: `/-/tree/${branch}/${folder}`,
    // Its addresses of files take no branch with a slash in its name.
    bitbucket: `/branch/${branch}`,
    azure: `?path=/${folder}&version=GB${branch}`,
  };
  return page + paths[kind];
}
