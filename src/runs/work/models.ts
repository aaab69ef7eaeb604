import type { AgentDefinition } from '../../agent/definitions.ts';
import type { Engine } from '../engine.ts';
import { Refusal } from '../errors.ts';

/** The model that an agent's definition names, under today's settings. */
export function modelFor({ settings }: Engine, { name, model }: AgentDefinition): string {
  const tiers = new Map([...Object.entries(settings.models), ['inherit', settings.models.sonnet]]);
  const id = tiers.get(model.toLowerCase()) ?? model;
  if (Object.hasOwn(settings.prices, id)) return id;
  throw new Refusal(
    `The agent ${name} names the model "${model}", which has no price here, so its cost could not be capped. Ask the operator to add it under prices in team.yml.`,
  );
}

/** The model to use after one has refused. Never the smallest tier, which would weaken a review unnoticed. */
export function alternativeTo({ settings: { models } }: Engine, refused: string): string {
  return [models.sonnet, models.opus].find((model) => model !== refused) ?? refused;
}
