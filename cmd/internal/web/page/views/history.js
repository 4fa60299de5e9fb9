// History: past and present runs as blocks, with filters and a search through their output.

import { h } from '../dom.js';
import { ago, bytes, duration, errorText, runKind, workspaceName } from '../format.js';
import { call, link, narrowed } from '../link.js';
import { code, empty, form, heading, loaded, runBadge, verbatim } from '../parts.js';
import { follow, redraw } from '../refresh.js';
import { navigate, urlOf } from '../router.js';

/** @import { Run, View } from '../types.js' */

const runsInPage = 30;
const tailBytes = 4096;

/** @type {View} */
export function historyView(params, signal) {
	const { grep, command, workspace, failed, before } = Object.fromEntries(params);
	const filters = { grep, command, workspace, failed };
	// No name has a slash, so one stands for the unnamed workspace.
	const request = () => ({
		grep, command, before, failed: Boolean(failed), max_runs: runsInPage + 1,
		in_workspace: narrowed().in_workspace ?? workspace?.replace('/', ''),
	});
	// A search can read a great deal, so it is not repeated.
	const list = follow(signal, () => call('history.list', request(), { signal }), () => Boolean(grep));
	/** The end of the output of each block that is open. @type {Map<string, string>} */
	const tails = new Map();

	/** @param {string} id */
	async function toggle(id) {
		if (!tails.delete(id)) {
			const read = call('history.read', { run_id: id, offset: -tailBytes });
			tails.set(id, await read.then(({ data }) => data.trimEnd() || 'Nothing of it was kept.', errorText));
		}
		redraw();
	}

	/** @param {Run} run */
	function block(run) {
		const id = run.run_id;
		const output = tails.get(id) ?? run.matches?.join('\n');
		const about = [workspaceName(run.workspace), runKind(run), run.cwd, ago(run.started_at), bytes(run.output_bytes)];
		return h(`article.card.block${run.exit_code ? '.failed' : ''}`, { key: id },
			h('header', {},
				h('a', { href: urlOf('/run', { id, grep }) }, code(run.command)),
				h('span.muted', {}, duration(run.duration_ms)), runBadge(run)),
			h('footer', {},
				h('span.muted', {}, about.join(' · ')),
				run.output_bytes > 0 && h('button.quiet',
					{ 'aria-expanded': String(tails.has(id)), on: { click: () => toggle(id) } }, 'End of output')),
			output && h('pre.output', { tabindex: 0 }, h('span', {}, output)));
	}

	const filterForm = () => form('form.filters', (fields) => navigate(urlOf('/history', fields)),
		h('label.wide', {}, 'Output matches',
			h('input', { ...verbatim, type: 'search', name: 'grep', value: grep, placeholder: 'error|warning' })),
		h('label', {}, 'Command contains', h('input', { ...verbatim, name: 'command', value: command })),
		!link.settings.workspace &&
			h('label', {}, 'Workspace', h('input', { ...verbatim, name: 'workspace', value: workspace, placeholder: 'any' })),
		h('label.check', {}, h('input', { type: 'checkbox', name: 'failed', checked: Boolean(failed) }), 'Failed'),
		h('button.primary', {}, 'Search'));

	const nothing = () => params.size > 0
		? empty('No run matches', h('a', { href: '/history' }, 'Show all runs'))
		: empty('Nothing has run yet', 'Every command appears here with all that it printed, also after it has ended.');

	return {
		title: () => 'History',
		draw: () => [
			heading('History'),
			filterForm(),
			loaded(list, ({ runs }) => runs.length === 0 ? nothing() : [
				h('div.stack.tight', {}, runs.slice(0, runsInPage).map(block)),
				h('nav.pager', { 'aria-label': 'Pages' },
					before && h('a.button', { href: urlOf('/history', filters) }, 'Newest'),
					runs.length > runsInPage &&
						h('a.button', { href: urlOf('/history', { ...filters, before: runs[runsInPage - 1].run_id }) }, 'Older')),
			]),
		],
	};
}
