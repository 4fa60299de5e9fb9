// The daemon's lists, which every view shares.

import { call, narrowed } from './link.js';
import { follow } from './refresh.js';

/** A process or a command that a limit has ended may be only in the history, where it is looked for this far back. */
const limitShownForMs = 3600_000;

/** An agent usually answers a prompt itself, so it is given this long before the prompt needs the person. */
export const promptGraceMs = 15_000;

let graceOver = 0;

/** No event says that a prompt has waited long enough. @param {import('./types.js').Terminal[]} terminals */
function reloadAfterGrace(terminals) {
	const young = terminals.filter((row) => row.state === 'input' && row.idle_ms < promptGraceMs);
	clearTimeout(graceOver);
	if (young.length > 0) {
		graceOver = setTimeout(overview.reload, promptGraceMs - Math.max(...young.map((row) => row.idle_ms)) + 500);
	}
}

async function load() {
	const only = narrowed();
	const newerThan = new Date(Date.now() - limitShownForMs).toISOString();
	const [workspaces, terminals, services, processes, questions, confirmations, failures] = await Promise.all([
		call('workspace.list', only),
		call('terminal.list', { ...only, all: true }),
		call('service.list', only),
		call('process.list', { ...only, tracked: true }),
		call('question.list', only),
		call('confirmation.list', only),
		// The history may be off.
		call('history.list', { ...only, failed: true, newer_than: newerThan }).catch(() => ({ runs: [] })),
	]);
	reloadAfterGrace(terminals.sessions);
	const ofServices = new Set(services.services.map((service) => service.pid));
	return {
		at: Date.now(),
		workspaces: workspaces.workspaces,
		terminals: terminals.sessions,
		services: services.services,
		processes: processes.processes.filter((process) => !ofServices.has(process.pid)),
		questions: questions.pending,
		confirmations: confirmations.pending,
		failures: failures.runs,
	};
}

/** @typedef {Awaited<ReturnType<typeof load>>} Overview */

export const overview = follow(new AbortController().signal, load);
