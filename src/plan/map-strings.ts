/** A copy of plain data, with every string in it changed. */
export function mapStrings<T>(data: T, change: (text: string) => string): T {
  return JSON.parse(JSON.stringify(data), (_, value: unknown) => (typeof value === 'string' ? change(value) : value));
}
