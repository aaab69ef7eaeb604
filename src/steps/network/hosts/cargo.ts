import { keysAt, readToml, stringsAt } from '../../../plan/project/toml.ts';
import { SOURCE } from './endpoints.ts';
import { firstSet, type Install } from './install.ts';

const CRATES_IO = 'https://index.crates.io';
/** A lock file names crates.io by its git index, which Cargo no longer reads. */
const CRATES_IO_ID = String.raw`registry\+https://github\.com/rust-lang/crates\.io-index`;
const FROM_CRATES_IO = new RegExp(`^source = "(${CRATES_IO_ID})`);
const FROM_ELSEWHERE = new RegExp(`^source = "(?!${CRATES_IO_ID})${SOURCE}`);
const TABLES = ['dependencies', 'dev-dependencies', 'build-dependencies']
  .flatMap((table) => [table, `target.*.${table}`])
  .concat('workspace.dependencies', 'patch.*');

/** What Cargo downloads from. */
export async function cargoSources(install: Install): Promise<string[]> {
  if (install.args.some((word) => word === '--offline' || word === '--frozen')) return [];
  const config = readToml(
    (await install.inherited('.cargo/config.toml')) || (await install.inherited('.cargo/config')),
  );
  const [replacement] = stringsAt(config, 'source.crates-io.replace-with');
  const indexOf = (name: string) =>
    firstSet(
      install.env(new RegExp(`^CARGO_REGISTRIES_${name.toUpperCase().replace(/\W/g, '_')}_INDEX$`)),
      stringsAt(config, `source.${name}.registry`, `registries.${name}.index`),
    );
  // A replacement without an index is a folder of vendored crates.
  const cratesIo = replacement ? indexOf(replacement) : [CRATES_IO];
  const forCommand = install.args.includes('install') ? [...cratesIo, ...install.option('--git', '--index')] : [];
  if (install.has('Cargo.lock')) {
    const usesCratesIo = (await install.scan('Cargo.lock', FROM_CRATES_IO)).length > 0;
    return [...forCommand, ...(usesCratesIo ? cratesIo : []), ...(await install.scan('Cargo.lock', FROM_ELSEWHERE))];
  }
  const manifest = readToml(await install.text('Cargo.toml'));
  const ofDependencies = (key: string) => stringsAt(manifest, ...TABLES.map((table) => `${table}.*.${key}`));
  const hasDependencies = [...TABLES, 'workspace'].some((table) => keysAt(manifest, table).length > 0);
  return [
    ...forCommand,
    ...(hasDependencies ? cratesIo : []),
    ...[...new Set(ofDependencies('registry'))].flatMap(indexOf),
    ...ofDependencies('git'),
  ];
}
