import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

/**
 * Serves the bare repositories in `root` at `${url}/<name>`, with Git LFS, to those who have the token.
 * `readToken` may only read.
 */
export async function serveGit({ root, token, readToken }: { root: string; token: string; readToken?: string }) {
  const server = createServer(
    gitListener(root, (given) => (given === token ? 'write' : given === readToken && 'read')),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
}

export function gitListener(root: string, rightsOf: (token: string) => 'read' | 'write' | false) {
  return async (request: IncomingMessage, response: ServerResponse) => {
    const credentials = Buffer.from(request.headers.authorization?.split(' ')[1] ?? '', 'base64').toString();
    const given = credentials.slice(credentials.indexOf(':') + 1);
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    if (!rightsOf(given)) {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    } else if (rightsOf(given) === 'read' && request.url?.includes('git-receive-pack')) {
      response.writeHead(403).end();
    } else if (request.url?.includes('/info/lfs/')) {
      serveLfs(root, request, body, response);
    } else {
      await serveBackend(root, request, body, response);
    }
  };
}

async function serveBackend(root: string, request: IncomingMessage, body: Buffer, response: ServerResponse) {
  const [path, query = ''] = (request.url ?? '').split('?');
  const backend = spawn('git', ['http-backend'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: String(request.headers['git-protocol'] ?? ''),
      REMOTE_USER: 'bot',
      REQUEST_METHOD: request.method,
      PATH_INFO: path,
      QUERY_STRING: query,
      CONTENT_TYPE: request.headers['content-type'],
      CONTENT_LENGTH: String(body.length),
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    },
  });
  // The backend may answer without reading.
  backend.stdin.on('error', () => {}).end(body);
  const output = await buffer(backend.stdout);
  const end = output.indexOf('\r\n\r\n');
  const lines = output.toString('latin1', 0, end).split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
}

/** The batch API and basic transfers. Objects lie where git-lfs keeps them in a bare repository. */
function serveLfs(root: string, request: IncomingMessage, body: Buffer, response: ServerResponse) {
  const [repository = '', route = ''] = (request.url ?? '').split('/info/lfs/');
  const folderOf = (oid: string) => join(root, repository, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4));
  if (route === 'objects/batch') {
    const { operation, objects } = JSON.parse(body.toString());
    const answers = objects.map(({ oid, size }: { oid: string; size: number }) => {
      if (operation === 'download' && !existsSync(join(folderOf(oid), oid))) {
        return { oid, size, error: { code: 404, message: 'Object does not exist' } };
      }
      const href = `http://${request.headers.host}${repository}/info/lfs/${oid}`;
      return { oid, size, authenticated: true, actions: { [operation]: { href } } };
    });
    response
      .writeHead(200, { 'content-type': 'application/vnd.git-lfs+json' })
      .end(JSON.stringify({ objects: answers }));
  } else if (!/^[0-9a-f]{64}$/.test(route)) {
    response.writeHead(404).end();
  } else if (request.method === 'PUT') {
    mkdirSync(folderOf(route), { recursive: true });
    writeFileSync(join(folderOf(route), route), body);
    response.end();
  } else {
    response.end(readFileSync(join(folderOf(route), route)));
  }
}
