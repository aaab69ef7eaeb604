// The sample's MCP server, a program of its own: an issue tracker that keeps its tickets in memory.
import { createInterface } from 'node:readline';

type Params = { protocolVersion?: string; name?: string; arguments?: { title?: string } };

const tickets = ['Totals ignore the count'];
const fields = { title: { type: 'string' }, body: { type: 'string' } };

function answer(method: string, params: Params = {}): object {
  if (method === 'initialize') {
    const serverInfo = { name: 'tracker', version: '1' };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  }
  if (method === 'tools/list') {
    const create = { name: 'create_ticket', inputSchema: { type: 'object', properties: fields, required: ['title'] } };
    return { tools: [{ name: 'list_tickets', inputSchema: { type: 'object' } }, create] };
  }
  const text =
    params.name === 'create_ticket'
      ? `Filed ticket ${tickets.push(params.arguments?.title ?? '')}.`
      : tickets.map((title, i) => `${i + 1}: ${title}`).join('\n');
  return { content: [{ type: 'text', text }] };
}

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: answer(method, params) }));
}
