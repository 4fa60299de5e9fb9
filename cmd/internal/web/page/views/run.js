// One run: its output in pages, a search through it, and its downloads.

import { act } from '../actions.js';
import { h } from '../dom.js';
import { download } from '../download.js';
import { bytes, duration, limitText, runKind, workspaceName } from '../format.js';
import { call } from '../link.js';
import { code, empty, facts, form, heading, loaded, runBadge, verbatim } from '../parts.js';
import { follow } from '../refresh.js';
import { navigate, urlOf } from '../router.js';

/** @import { Output, Run, View } from '../types.js' */

const pageBytes = 65536;

/** @type {View} */
export function runView(params, signal) {
	const { id, grep } = Object.fromEntries(params);
	const offset = Number(params.get('offset')) || 0; // A negative one counts from the end.
	const found = follow(signal, () => call('history.list', { run_id: id || 'none' }, { signal }),
		({ runs }) => runs[0]?.state !== 'running');
	const request = { run_id: id, offset, max_bytes: pageBytes, ...(grep && { grep, context: 2 }) };
	const output = follow(signal, () => call('history.read', request, { signal }), ({ eof }) => eof || Boolean(grep));

	/** @param {string} label @param {number} to */
	const pageLink = (label, to) =>
		h('a.button', { key: label, href: urlOf('/run', { id, grep, offset: to || undefined }) }, label);

	/** @param {Run} run @param {Output} page */
	function drawPage({ output_bytes: size }, { data, dropped, eof, next_offset: next }) {
		const from = offset < 0 ? Math.max(0, size + offset) : offset;
		const more = !eof && next < size && next > from;
		return [
			dropped > 0 && h('p.notice.warn', {}, `${bytes(dropped)} of output was not kept here.`),
			(from > 0 || more) && h('nav.pager', { 'aria-label': 'Pages' },
				h('span.muted', {}, `${bytes(from)} to ${bytes(next)} of ${bytes(size)}`),
				from > 0 && [pageLink('First', 0), !grep && pageLink('Previous', Math.max(0, from - pageBytes))],
				more && [pageLink('Next', next), !grep && pageLink('Last', -pageBytes)]),
			h('pre.output.page', { tabindex: 0 },
				data || h('span.muted', {}, grep ? 'No line matches.' : 'There is no output.')),
		];
	}

	/** @param {string} label @param {'text' | 'asciicast'} format */
	const downloadButton = (label, format) =>
		h('button', { on: { click: () => act(download(id, format), 'Downloaded.') } }, label);

	/** @param {Run} run */
	const draw = (run) => [
		heading('Run', runBadge(run), h('div.buttons', {},
			downloadButton('Download text', 'text'), downloadButton('Download asciicast', 'asciicast'))),
		h('pre.summary', {}, run.command),
		facts({
			Workspace: workspaceName(run.workspace), Client: run.client, Kind: runKind(run),
			Folder: code(run.cwd), Started: new Date(run.started_at).toLocaleString(), Took: duration(run.duration_ms),
			Limit: run.limit && `It ${limitText(run)}.`,
		}),
		form('form.filters', (fields) => navigate(urlOf('/run', { id, ...fields })),
			h('label.wide', {}, 'Lines that match', h('input', { ...verbatim, type: 'search', name: 'grep', value: grep })),
			h('button.primary', {}, 'Search')),
		loaded(output, (page) => drawPage(run, page)),
	];

	return {
		title: () => found.value?.runs[0]?.command.slice(0, 60) ?? 'Run',
		draw: () => loaded(found, ({ runs: [run] }) => run ? draw(run) : [heading('Run'), empty('This run is gone',
			'It was deleted, or has made room for newer ones in the ', h('a', { href: '/history' }, 'history'), '.')]),
	};
}
