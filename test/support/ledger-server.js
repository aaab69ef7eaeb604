// An unruly MCP server. It has a child, ignores SIGTERM and the end of its input, and never answers the first `pay`.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const file = (name) => join(process.argv[2], name);
if (existsSync(file('broken'))) {
  console.error(`The ledger refused ${process.env.LEDGER_KEY}`);
  process.exit(3);
}
process.on('SIGTERM', () => {});
const child = spawn('sleep', ['600'], { stdio: 'ignore' });
appendFileSync(file('pids'), `${process.pid}\n${child.pid}\n`);
setInterval(() => {}, 1000);
console.log('Listening on stdio');

const tools = [
  { name: 'pay', inputSchema: { type: 'object', anyOf: [{ required: ['to'] }, { required: ['iban'] }] } },
  { name: 'books.read', inputSchema: {} },
];
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'ledger', version: '1' },
  }),
  'tools/list': (params) => {
    if (!params?.cursor) return { tools: [tools[0]], nextCursor: 'more' };
    return { tools: existsSync(file('closed')) ? [] : [tools[1]] };
  },
  'tools/call': ({ name, arguments: input }) => {
    appendFileSync(file('calls'), `${name} ${JSON.stringify(input)}\n`);
    const isFirstPayment = name === 'pay' && readFileSync(file('calls'), 'utf8').match(/^pay/gm).length === 1;
    return !isFirstPayment && { content: [{ type: 'text', text: `Done: ${name}` }] };
  },
};
createInterface(process.stdin).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = methods[method]?.(params);
  if (result) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});
