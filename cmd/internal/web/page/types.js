// The parts of the daemon's replies that the page uses. docs/reference.md explains each field.

/** @typedef {{workspace?: string, client?: string}} Origin */
/** @typedef {{limit?: string, peak_memory_bytes?: number}} Usage */

/**
 * @typedef {Origin & Usage & {
 *   id: string, name: string, command: string, cwd: string, rows: number, cols: number, idle_ms: number,
 *   foreground: {command: string} | null, next_offset: number, exited: boolean, exit_code: number | null,
 *   state: string, prompt?: string, secret?: boolean, echo?: boolean, taken?: boolean, ports: number[],
 *   memory_bytes: number,
 *   last_run?: {command: string, exit_code: number | null, run_id?: string},
 * }} Terminal
 */

/**
 * @typedef {Origin & Usage & {
 *   name: string, state: string, command: string, cwd?: string, pid: number | null, run_id?: string, ports: number[],
 *   restarts: number, exit_code: number | null, failure?: string, end_reason?: string, memory_bytes: number,
 * }} Service
 */

/** @typedef {Origin & {pid: number, command: string, rss_bytes: number}} Process */
/** @typedef {{name: string, clients: string[], memory_bytes: number, ports: number[]}} Workspace */

/**
 * @typedef {Origin & {
 *   question_id: string, id: string, name?: string, message: string, prompt: string, secret: boolean, echo: boolean,
 *   cwd: string, program: string, asked_at: string,
 * }} Question
 */

/**
 * @typedef {Origin & {
 *   confirmation_id: string, action: string, summary: string, cwd: string, id?: string, expires_at: string,
 * }} Confirmation
 */

/**
 * @typedef {Origin & Usage & {
 *   run_id: string, kind: string, name?: string, command: string, cwd: string, started_at: string,
 *   duration_ms: number, state: string, exit_code: number | null, output_bytes: number, matches?: string[],
 * }} Run
 */

/** @typedef {{data: string, eof: boolean, next_offset: number, dropped: number}} Output */

/**
 * @typedef {{
 *   path: string, kind: string, state: string, name?: string, command?: string, output_bytes?: number,
 *   mailbox: number, processed: number, restarts: number,
 * }} Actor
 */

/**
 * @typedef {Actor & {
 *   waiters: {action: string, waited_ms: number}[], timers: {name: string, due_ms: number}[],
 *   buffers: {name: string, used: number, capacity: number}[], last_failure: {reason: string} | null,
 * }} ActorDetail
 */

/**
 * A Piece and a Frame are what frame.go makes of a screen.
 * @typedef {{text: string, cells?: number, fg?: number | string, bg?: number | string, attributes?: string}} Piece
 * @typedef {{
 *   rows: Piece[][], cursor: {row: number, col: number, visible: boolean}, height: number, width: number,
 *   revision: number, exited: boolean,
 * }} Frame
 */

/**
 * The reply to each action that permit.go allows.
 * @typedef {{
 *   'workspace.list': {workspaces: Workspace[]}, 'terminal.list': {sessions: Terminal[]},
 *   'service.list': {services: Service[]}, 'process.list': {processes: Process[]},
 *   'question.list': {pending: Question[]}, 'confirmation.list': {pending: Confirmation[]},
 *   'history.list': {runs: Run[]}, 'history.read': Output, 'terminal.screen': Frame, 'service.read': Output,
 *   'debug.tree': {actors: Actor[]}, 'debug.inspect': ActorDetail,
 *   'confirmation.confirm': unknown, 'confirmation.deny': unknown, 'question.decline': unknown,
 *   'workspace.stop': unknown, 'terminal.kill': unknown, 'process.stop': unknown, 'service.stop': unknown,
 *   'service.restart': Service, 'terminal.take': unknown, 'terminal.release': unknown, 'terminal.write': unknown,
 *   'question.answer': unknown,
 * }} Replies
 */

/**
 * A View is opened with its URL's parameters, and a signal that is aborted when the person leaves it.
 * @typedef {{title: () => string, draw: () => import('./dom.js').Child}} Drawing
 * @typedef {(params: URLSearchParams, signal: AbortSignal) => Drawing} View
 */

export {};
