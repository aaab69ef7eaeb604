// Tries the settings that only an outside service can judge.
import Anthropic from '@anthropic-ai/sdk';
import { modelClient } from './agent/model.ts';
import { explainFailure } from './agent/model-errors.ts';
import type { Config } from './config.ts';
import type { Clone } from './workspace/git/clone.ts';
import { GitError } from './workspace/git/errors.ts';

const MODEL_WAIT_MS = 10_000;

/** `wrong`: a setting is at fault, and waiting will not help. */
export type Finding = { name: string; problem?: string; wrong?: boolean };

/** Asks for each model's description, which costs nothing. */
export function probeModels({ model, engine }: Config): Promise<Finding>[] {
  const client = modelClient(model, MODEL_WAIT_MS);
  return [...new Set(Object.values(engine.models))].map(async (id) => {
    const name = `Model ${id}`;
    try {
      await client.models.retrieve(id);
      return { name };
    } catch (error) {
      // A gateway may serve messages and nothing else, so only a refused key is certain.
      return { name, problem: explainFailure(error, id), wrong: error instanceof Anthropic.AuthenticationError };
    }
  });
}

/** Fetches, and asks whether a push would be allowed. */
export async function probeRepository(config: Config, repository: string, clone: Clone): Promise<Finding> {
  const name = `Repository ${repository}`;
  const base = config.engine.repositories.get(repository)?.base;
  try {
    await clone.checkAccess();
    if (!base) return { name };
    const { heads } = await clone.fetch();
    if (heads.size === 0 || heads.has(base)) return { name };
    return { name, problem: `${repository} has no branch ${base}. Correct its base in team.yml.`, wrong: true };
  } catch (error) {
    if (!(error instanceof GitError)) return { name, problem: `${error}` };
    const wrong = ['auth', 'not_found', 'unsupported'].includes(error.code);
    return { name, problem: `Check ${config.repositorySources.get(repository)}: ${error.message}`, wrong };
  }
}
