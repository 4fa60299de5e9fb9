// What needs the person, most urgent first.

import { fullName, limitText, runKind, terminalName } from './format.js';
import { overview, promptGraceMs } from './overview.js';
import { redraw } from './refresh.js';

/** @import { Confirmation, Origin, Question, Run, Service, Terminal } from './types.js' */
/** @import { Overview } from './overview.js' */

/**
 * The key changes when the same thing needs the person anew. The terminal is the id of the one that it is about.
 * @typedef {{key: string, title: string, origin: Origin, terminal?: string}} Common
 * @typedef {Common & ({kind: 'question', row: Question} | {kind: 'confirmation', row: Confirmation} |
 *   {kind: 'prompt', row: Terminal, waitedMs: number} | {kind: 'service', row: Service} |
 *   {kind: 'limit', row: Pick<Run, 'command' | 'cwd'> & {run_id?: string}})} Need
 */

/** @param {Overview} lists @returns {Generator<Need>} */
function* all({ questions, confirmations, terminals, services, failures, at }) {
	for (const row of questions) {
		const title = `${row.client || 'An agent'} asks for ${row.secret ? 'a password' : 'an answer'}`;
		yield { kind: 'question', key: row.question_id, title, origin: row, terminal: row.id, row };
	}
	for (const row of confirmations) {
		const title = `${row.client || 'A client'} needs your approval`;
		yield { kind: 'confirmation', key: row.confirmation_id, title, origin: row, terminal: row.id, row };
	}
	for (const row of terminals) {
		const waitedMs = row.idle_ms + Date.now() - at;
		const attended = row.taken || [...questions, ...confirmations].some((other) => other.id === row.id);
		if (row.state === 'input' && row.idle_ms >= promptGraceMs && !attended) {
			const title = `${terminalName(row)} waits for ${row.secret ? 'a password' : 'input'}`;
			const key = `${row.id} ${row.next_offset}`;
			yield { kind: 'prompt', key, title, origin: row, terminal: row.id, row, waitedMs };
		}
	}
	for (const row of services) {
		if (row.state === 'failed' || (row.limit && row.state !== 'stopped')) {
			const title = `The service ${row.name} ${row.limit ? limitText(row) : 'has failed'}`;
			yield { kind: 'service', key: `${fullName(row)} ${row.state} ${row.run_id}`, title, origin: row, row };
		}
	}
	const limited = terminals.filter((row) => row.limit);
	for (const terminal of limited) {
		const { id, last_run: run } = terminal;
		const row = { command: run?.command ?? terminal.command, cwd: terminal.cwd, run_id: run?.run_id };
		const title = `${terminalName(terminal)} ${limitText(terminal)}`;
		yield { kind: 'limit', key: run?.run_id ?? id, title, origin: terminal, terminal: id, row };
	}
	// A terminal forgets its limit with the next command, which an agent starts before anybody has looked.
	for (const row of failures.filter((run) => run.limit && ['process', 'command'].includes(run.kind))) {
		if (!limited.some((terminal) => terminal.last_run?.run_id === row.run_id)) {
			yield { kind: 'limit', key: row.run_id, title: `A ${runKind(row)} ${limitText(row)}`, origin: row, row };
		}
	}
}

/** @returns {string[]} */
const dismissed = () => JSON.parse(localStorage.getItem('dismissed') ?? '[]');

export function needs() {
	const hidden = new Set(dismissed());
	return overview.value ? [...all(overview.value)].filter((need) => !hidden.has(need.key)) : [];
}

/** Hides a need in this browser. @param {Need} need */
export function dismiss(need) {
	localStorage.setItem('dismissed', JSON.stringify([...dismissed().slice(-500), need.key]));
	redraw();
}
