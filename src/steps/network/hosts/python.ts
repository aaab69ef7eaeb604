// What pip, uv, Poetry, PDM and Pipenv download from.
import { posix } from 'node:path';
import { readToml, stringsAt, type Table, valuesAt } from '../../../plan/project/toml.ts';
import { SOURCE } from './endpoints.ts';
import { firstSet, type Install, optionValues } from './install.ts';

const PYPI = 'https://pypi.org';
const MAX_REQUIREMENTS_FILES = 30;
const INDEX_OPTIONS = ['-i', '--index-url', '--default-index'];
const FILE_OPTIONS = ['-r', '--requirement', '--requirements', '-c', '--constraint', '--constraints'];
const TOML_LOCK = new RegExp(`\\b(?:registry|url|git) ?= ?"${SOURCE}`);
const PIPENV_LOCK = new RegExp(`"(?:url|git|file)": ?"${SOURCE}`);
const REQUIREMENT_LISTS = [
  'build-system.requires',
  'project.dependencies',
  'project.optional-dependencies.*',
  'dependency-groups.*',
  'tool.uv.dev-dependencies',
];

/** `index` takes the place of PyPI. */
type Sources = { index: string[]; others: string[] };

export async function pythonSources(install: Install): Promise<string[]> {
  const pyproject = readToml(await install.text('pyproject.toml'));
  const words = await withRequirements(install);
  const { index, others } = await ({ uv, uvx: uv, poetry, pdm, pipenv }[install.tool] ?? pip)(install, pyproject);
  const direct = [...words, ...stringsAt(pyproject, ...REQUIREMENT_LISTS)].flatMap(addressesIn);
  const indexes = words.includes('--no-index') ? [] : firstSet(optionValues(words, INDEX_OPTIONS), index, [PYPI]);
  return [...indexes, ...others, ...direct];
}

const addressesIn = (text: string): string[] => text.match(/\b[a-z+]{1,20}:\/\/[^\s"';]+/g) ?? [];
const named = (tables: unknown[], key: string, value: unknown) =>
  tables.filter((table) => valuesAt(table, key).includes(value));
const urlsOf = (tables: unknown[]) => tables.flatMap((table) => stringsAt(table, 'url'));

/** The command's words, and the options and addresses in the requirements files that it leads to. */
async function withRequirements(install: Install): Promise<string[]> {
  const files = new Set(install.option(...FILE_OPTIONS).map((file) => posix.normalize(file)));
  let words = install.args;
  let left = MAX_REQUIREMENTS_FILES;
  for (const file of files) {
    if (left-- === 0) break;
    const lines = await install.scan(
      file,
      /^[ \t]{0,99}(-(?!-hash)[^\r\n]{1,2000}|[^#\r\n]{0,300}?:\/\/[^\r\n]{1,2000})/,
    );
    const found = lines.flatMap((line) => line.replace(/\s#.*|["']/g, '').split(/\s+/));
    for (const next of optionValues(found, FILE_OPTIONS)) files.add(posix.join(posix.dirname(file), next));
    words = words.concat(found);
  }
  return words;
}

async function pip(install: Install): Promise<Sources> {
  const [file] = install.env(/^PIP_CONFIG_FILE$/);
  const settings = file ? await install.text(file.replace(/^\$\{?PWD\}?\//, '')) : '';
  const lines = settings.split('\n').filter((line) => !/^\s*[#;]/.test(line));
  const index = lines.filter((line) => /^index[-_]url\b/.test(line)).flatMap(addressesIn);
  return {
    index: firstSet(install.env(/^PIP_INDEX_URL$/), index),
    others: [...lines, ...install.env(/^PIP_(?:EXTRA_INDEX_URL|FIND_LINKS)$/)].flatMap(addressesIn),
  };
}

async function uv(install: Install, pyproject: Table): Promise<Sources> {
  const settings = { all: [readToml(await install.inherited('uv.toml')), ...valuesAt(pyproject, 'tool.uv')] };
  const indexes = valuesAt(settings, 'all.index');
  const index = [
    ...urlsOf(named(indexes, 'default', true)),
    ...stringsAt(settings, 'all.index-url', 'all.pip.index-url'),
  ];
  return {
    index: firstSet(install.env(/^UV_(?:DEFAULT_INDEX|INDEX_URL)$/), index),
    others: [
      ...urlsOf(indexes),
      ...stringsAt(settings, 'all.extra-index-url', 'all.find-links', 'all.sources.*.git', 'all.sources.*.url'),
      ...install.env(/^UV_(?:INDEX|EXTRA_INDEX_URL|FIND_LINKS)$/).flatMap(addressesIn),
      ...(await install.scan('uv.lock', TOML_LOCK)),
    ],
  };
}

async function poetry(install: Install, pyproject: Table): Promise<Sources> {
  const sources = valuesAt(pyproject, 'tool.poetry.source');
  const primary = sources.filter((source) => /^(?:primary|default|)$/.test(stringsAt(source, 'priority').join()));
  const tables = ['dependencies', 'dev-dependencies', 'group.*.dependencies'].map((table) => `tool.poetry.${table}.*`);
  return {
    index: urlsOf(primary),
    others: [
      // PyPI is the one source that is named without an address.
      ...sources.flatMap((source) => firstSet(urlsOf([source]), [PYPI])),
      ...stringsAt(pyproject, ...tables.flatMap((table) => [`${table}.git`, `${table}.url`])),
      ...(await install.scan('poetry.lock', TOML_LOCK)),
    ],
  };
}

async function pdm(install: Install, pyproject: Table): Promise<Sources> {
  const sources = valuesAt(pyproject, 'tool.pdm.source');
  return {
    index: firstSet(install.env(/^PDM_PYPI_URL$/), urlsOf(named(sources, 'name', 'pypi'))),
    others: [...urlsOf(sources), ...(await install.scan('pdm.lock', TOML_LOCK))],
  };
}

async function pipenv(install: Install): Promise<Sources> {
  const index = stringsAt(readToml(await install.text('Pipfile')), 'source.url');
  return { index, others: await install.scan('Pipfile.lock', PIPENV_LOCK) };
}
