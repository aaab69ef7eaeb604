/** Undefined when the page is not of the form `site/owner/repo`. */
export function apiOf(page: string): { baseUrl: string; owner: string; repo: string } | undefined {
  const { origin, hostname, pathname } = new URL(page);
  const [, owner, repo] = /^\/([\w.-]+)\/([\w.-]+)$/.exec(pathname) ?? [];
  const hosted = hostname === 'github.com' || hostname.endsWith('.ghe.com');
  return owner && repo ? { baseUrl: hosted ? `https://api.${hostname}` : `${origin}/api/v3`, owner, repo } : undefined;
}
