import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, onTestFinished } from 'vitest';
import { startGitHub } from '../../playground/github/stand-in.ts';

const { calls, schemas } = JSON.parse(
  readFileSync(new URL('../fixtures/github/description.json', import.meta.url), 'utf8'),
);
const bodies = new Ajv({ strict: false }).addSchema({ $id: 'github', $defs: schemas });
const queries = new Ajv({ strict: false, coerceTypes: true });

/** Any call may end in these, though the description lists them for only some. */
const EVERYWHERE = [304, 401, 403, 404, 429, 502];

/** Where a call or its answer departs from GitHub's published description. GraphQL is not in it. */
export function departures({ route, query, sent, status, body }) {
  if (route === 'POST /graphql') return [];
  const call = calls[route];
  const against = (ajv, schema, value) => (ajv.validate(schema, value) ? [] : [ajv.errorsText()]);
  const unknown = (given, known = {}) => Object.keys(given ?? {}).filter((name) => !(name in known));
  return [
    ...[...unknown(query, call.query), ...unknown(sent, call.body.properties)].map((name) => `unknown ${name}`),
    ...Object.entries(query).flatMap(([name, value]) => against(queries, call.query[name] ?? true, value)),
    ...(sent ? against(bodies, call.body, sent) : []),
    ...against(bodies, call.responses[status] ?? EVERYWHERE.includes(status), body),
  ].map((fault) => `${route} ${status}: ${fault}`);
}

/** The stand-in for one test, which fails if anything that passed through it departs from the description. */
export async function openGitHub(gitDir, conditions = {}) {
  const github = await startGitHub(gitDir, conditions);
  onTestFinished(async () => {
    await github.close();
    expect([...github.violations, ...new Set(github.exchanges.flatMap(departures))]).toEqual([]);
  });
  return github;
}

/** In the form in which GitHub hands out an App's key. */
export const appKeys = () =>
  generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
