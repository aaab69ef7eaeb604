import { join } from 'node:path';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { McpServer } from '../agent/mcp/server.ts';
import type { ModelProvider } from '../agent/model.ts';
import type { ForgeAdapters } from '../forge/forge.ts';
import { distinctSlug } from '../plan/location.ts';
import { type EpochWatch, watchEpochs } from '../store/epochs.ts';
import type { Store } from '../store/store.ts';
import { Environments } from '../workspace/environment/environments.ts';
import type { Sandbox } from '../workspace/sandbox/sandbox.ts';
import { Refusal } from './errors.ts';
import { type Source, sourceAt } from './repository/source.ts';
import type { EngineSettings } from './settings.ts';

export type Engine = {
  store: Store;
  settings: EngineSettings;
  model: ModelProvider;
  forges: ForgeAdapters;
  sandbox: Sandbox;
  environments: Environments;
  log: Logger;
  /** By the repository's name. */
  sources: Map<string, Source>;
  mcp: Map<string, McpServer[]>;
  /** Slots for commands that no agent's budget pays for. */
  setups: PQueue;
  checks: PQueue;
  watch: EpochWatch;
};

export function createEngine(
  parts: Pick<Engine, 'store' | 'settings' | 'model' | 'forges' | 'sandbox' | 'log'>,
): Engine {
  const { dataDir, repositories, limits, redact } = parts.settings;
  const sources = new Map<string, Source>();
  const mcp = new Map<string, McpServer[]>();
  for (const [name, settings] of repositories) {
    const folder = join(dataDir, 'mcp', distinctSlug(name));
    mcp.set(
      name,
      settings.mcp.map((server) => new McpServer(server, join(folder, server.name), redact)),
    );
    sources.set(name, sourceAt(join(dataDir, 'clones', distinctSlug(name)), settings, parts.forges, redact));
  }
  return {
    ...parts,
    sources,
    mcp,
    environments: new Environments(join(dataDir, 'environments'), limits.environmentsMb),
    setups: new PQueue({ concurrency: limits.checks }),
    checks: new PQueue({ concurrency: limits.checks }),
    watch: watchEpochs(parts.store.db),
  };
}

export function sourceOf(engine: Engine, repository: string): Source {
  const source = engine.sources.get(repository);
  if (!source) {
    throw new Refusal(
      `This work belongs to ${repository}, which the bot's settings no longer list. Ask the operator to name it in TEAM_REPO or team.yml again and restart the bot, then retry.`,
    );
  }
  return source;
}
