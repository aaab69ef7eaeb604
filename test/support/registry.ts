import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';
import { stringify } from 'yaml';
import { freePort } from './ports.ts';

const VERDACCIO = fileURLToPath(new URL('../../node_modules/verdaccio/bin/verdaccio', import.meta.url));

/** A real Verdaccio on loopback, with no uplink. It serves only those who have the token. */
export async function startRegistry(dir) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/`;
  const config = {
    storage: 'storage',
    auth: { htpasswd: { file: 'htpasswd', algorithm: 'sha1' } },
    uplinks: {},
    packages: { '**': { access: '$authenticated', publish: '$authenticated' } },
    web: { enable: false },
    log: { type: 'stdout', level: 'fatal' },
  };
  mkdirSync(dir);
  writeFileSync(join(dir, 'config.yaml'), stringify(config));
  const args = [VERDACCIO, '--config', join(dir, 'config.yaml'), '--listen', `127.0.0.1:${port}`];
  const server = spawn(process.execPath, args, { env: {}, stdio: 'ignore' });
  const exited = once(server, 'exit');
  const stop = () => server.kill('SIGKILL') && exited;
  const signUp = async () => {
    const body = JSON.stringify({ name: 'member', password: 'dummy-password' });
    const headers = { 'content-type': 'application/json' };
    return (await fetch(`${url}-/user/org.couchdb.user:member`, { method: 'PUT', headers, body })).json();
  };
  const { token } = await vi.waitFor(signUp, { timeout: 60_000 }).catch(async (error) => {
    await stop();
    throw error;
  });
  return { port, url, token, stop };
}
