/** An entry that ends in / is a folder, and covers everything in it. */
export function isInPaths(path: string, list: string[]): boolean {
  return list.some((entry) => (entry.endsWith('/') ? `${path}/`.startsWith(entry) : path === entry));
}
