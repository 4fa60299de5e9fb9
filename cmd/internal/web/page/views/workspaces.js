// Workspaces: what runs in each.

import { isActive, processButton, serviceButtons, workspaceButton } from '../controls.js';
import { h } from '../dom.js';
import { bytes, fullName, terminalName, workspaceName } from '../format.js';
import { overview } from '../overview.js';
import { badge, code, empty, heading, loaded, portLinks, serviceBadge, terminalBadge } from '../parts.js';
import { urlOf } from '../router.js';

/** @import { Origin, Process, Service, Terminal } from '../types.js' */
/** @import { Overview } from '../overview.js' */

/** @param {Terminal} terminal */
function terminalCard(terminal) {
	const { id, last_run: run } = terminal;
	const doing = run?.exit_code === null ? run.command : terminal.foreground?.command ?? terminal.command;
	return h('article.card.tile', { key: id },
		h('header', {},
			h('h3', {}, h('a', { href: urlOf('/terminal', { id }) }, terminalName(terminal))), terminalBadge(terminal)),
		h('live-screen', { terminal: id, preview: 10, 'aria-hidden': 'true' }),
		h('footer', {}, code(doing), portLinks(terminal.ports), h('span.muted', {}, bytes(terminal.memory_bytes))));
}

/** @param {Service} service */
const serviceRow = (service) => h('li.row', { key: service.name },
	h('a.name', { href: urlOf('/service', { name: fullName(service) }) }, service.name),
	serviceBadge(service), code(service.command), portLinks(service.ports),
	service.pid !== null && h('span.muted', {}, bytes(service.memory_bytes)),
	h('div.buttons', {}, serviceButtons(service)));

/** @param {Process} process */
const processRow = (process) => h('li.row', { key: process.pid },
	h('span.name', {}, `process ${process.pid}`), badge('running', 'good'), code(process.command),
	h('span.muted', {}, bytes(process.rss_bytes)), h('div.buttons', {}, processButton(process)));

/** @param {string} name @param {Overview} lists */
function workspace(name, lists) {
	/** @param {Origin} row */
	const isHere = (row) => (row.workspace ?? '') === name;
	const row = lists.workspaces.find((other) => other.name === name);
	const terminals = lists.terminals.filter((terminal) => isHere(terminal) && !terminal.exited);
	const services = lists.services.filter(isHere);
	const processes = lists.processes.filter(isHere);
	const contents = [
		...terminals.map(terminalName),
		...services.filter(isActive).map((service) => `the service ${service.name}`),
		...processes.map((process) => process.command),
	];
	return h('section.workspace', { key: name, 'aria-label': workspaceName(name) },
		h('header', {},
			h('h2', {}, workspaceName(name)),
			row && [h('span.muted', {}, [...row.clients, bytes(row.memory_bytes)].join(' · ')), portLinks(row.ports)],
			h('div.buttons', {},
				h('a.button.quiet', { href: urlOf('/history', { workspace: name || '/' }) }, 'History'),
				workspaceButton(name, contents))),
		row && contents.length === 0 && h('p.muted', {}, 'Only what ended commands have left behind is running here.'),
		terminals.length > 0 && h('div.tiles', {}, terminals.map(terminalCard)),
		services.length + processes.length > 0 && h('ul.card.list', {}, services.map(serviceRow), processes.map(processRow)));
}

/** @type {import('../types.js').View} */
export const workspacesView = () => ({
	title: () => 'Workspaces',
	draw: () => [
		heading('Workspaces'),
		loaded(overview, (lists) => {
			// A workspace in which only a failed service is left is in no list of its own.
			const failed = lists.services.filter((service) => service.state === 'failed');
			const names = new Set([...lists.workspaces.map((row) => row.name), ...failed.map((row) => row.workspace ?? '')]);
			return names.size > 0 ? [...names].sort().map((name) => workspace(name, lists)) : empty('Nothing is running',
				'The terminals and services of your agents appear here. To open one yourself, run ',
				code('deskbrid terminal.create --name work'));
		}),
	],
});
