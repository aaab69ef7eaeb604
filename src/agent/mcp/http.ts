import { isJSONRPCRequest, ProtocolError, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const BROKEN_OFF = { code: -32_000, message: 'The connection broke off.' };

/** Whether the server itself has answered with an error. */
export const isRefusal = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.message !== BROKEN_OFF.message;

/** Otherwise a request whose server has died waits until its timeout, which is the rest of the agent's budget. */
export class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    // After a real answer, the client ignores this one.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error: BROKEN_OFF });
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}
