import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** A service on loopback, through which commands say that they ran. With `asProxy`, it answers for every host. */
export async function service(answer = (_, response) => response.end()) {
  const hits = [];
  const server = createServer((request, response) => answer(hits.push(request.url), response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const asProxy = { HTTP_PROXY: `http://127.0.0.1:${port}`, NO_PROXY: '127.0.0.1' };
  return { hits, port, asProxy, call: (path) => `curl -fsS http://127.0.0.1:${port}/${path}` };
}
