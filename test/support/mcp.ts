import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { preloading } from './programs.ts';

const PROGRAM = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js');

/** The protocol's published reference server, as an entry of team.yml. */
export const EVERYTHING = { command: process.execPath, args: [PROGRAM, 'stdio'] };

/** Our own unruly server, which keeps its files in this folder. */
export const ledgerIn = (folder) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, 'ledger-server.js'), folder],
});

/** Left alone it would listen on every interface. */
const ON_LOOPBACK = `import { Server } from 'node:http';
const { listen } = Server.prototype;
Server.prototype.listen = function (port) {
  this.on('request', ({ headers }) => process.send({ headers }));
  return listen.call(this, Number(port), '127.0.0.1', () => process.send(this.address()));
};
process.on('disconnect', () => process.exit());`;

/** The same server over streamable HTTP. */
export async function serveEverything(port = 0) {
  const child = spawn(process.execPath, [preloading(ON_LOOPBACK), PROGRAM, 'streamableHttp'], {
    env: { PORT: String(port) },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const exited = once(child, 'exit');
  const [address] = await once(child, 'message');
  const headers = [];
  child.on('message', (message) => headers.push(message.headers));
  return {
    port: address.port,
    url: `http://127.0.0.1:${address.port}/mcp`,
    headers,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
