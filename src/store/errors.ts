/** The database cannot be used; the message says why and what to do. */
export class StoreError extends Error {}

/** Another process holds the SQLite file. */
export class DatabaseInUse extends StoreError {}

/** The database could not be reached. No person is asked: the job ends, and the queue runs it again. */
export class DatabaseUnavailable extends Error {}
