export type Program = { command: string; args: string[]; env: Record<string, string> };

export type McpSettings = {
  name: string;
  via: Program | { url: string; headers: Record<string, string> };
  /** The tools that run without asking, by the server's own names or patterns with `*`. */
  safe: string[];
};
