import picomatch from 'picomatch';
import { firstSet, type Install } from './install.ts';

const PROXY = 'https://proxy.golang.org';
const CHECKSUMS = 'sum.golang.org';
const REQUIRED = /^[ \t]*(?:require[ \t]+\(?[ \t]*)?"?([\w.-]+\.[a-z]+\/[^\s"]*)"?[ \t]+v\d/gm;

/** What `go` downloads from. */
export async function goSources(install: Install): Promise<string[]> {
  const manifest = await install.text('go.mod');
  const isVendored = install.has('vendor/modules.txt') && !install.args.includes('download');
  const modules = [
    ...(isVendored ? [] : [...manifest.matchAll(REQUIRED)].map(([, path = '']) => path)),
    ...install.args.filter((word) => word.includes('@')),
  ];
  if (modules.length === 0 && !install.has('go.work') && !/^toolchain /m.test(manifest)) return [];

  const proxies = firstSet(install.env(/^GOPROXY$/), [PROXY]).flatMap((list) => list.split(/[,|]/));
  if (proxies[0] === 'off') return [];
  const patterns = firstSet(install.env(/^GONOPROXY$/), install.env(/^GOPRIVATE$/)).flatMap((list) => list.split(','));
  const isPrivate = picomatch(patterns.filter(Boolean).flatMap((pattern) => [pattern, `${pattern}/**`]));
  const direct = proxies[0] === 'direct' ? modules : modules.filter((path) => isPrivate(path));
  const [checksums = CHECKSUMS] = install.env(/^GOSUMDB$/);
  return [
    ...proxies,
    ...(checksums === 'off' ? [] : [checksums.split(' ')[1] ?? `https://${checksums.replace(/\+.*/, '')}`]),
    ...direct.map((path) => `https://${path.split('/')[0]}`),
  ];
}
