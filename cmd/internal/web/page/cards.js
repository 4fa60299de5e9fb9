// A card for each thing that needs the person, on which they can deal with it.

import { act, ask, toast } from './actions.js';
import { serviceButtons } from './controls.js';
import { h } from './dom.js';
import { ago, fullName, roughly, terminalName, workspaceName } from './format.js';
import { call, link } from './link.js';
import { dismiss } from './needs.js';
import { badge, code, facts, form, verbatim } from './parts.js';
import { redraw } from './refresh.js';
import { urlOf } from './router.js';

/** @import { Child } from './dom.js' */
/** @import { Need } from './needs.js' */
/** @import { Confirmation, Question, Service, Terminal } from './types.js' */
/** @typedef {{time?: string, body: Child, fields?: Child, buttons?: Child}} Card */

/** An approval works only once its card has stood still this long, so a click meant for another cannot land on it. */
const armDelayMs = 750;

/** @type {Map<string, {after: string, since: number}>} */
let places = new Map();

/** @param {Need[]} needs @param {boolean} withScreens */
export function cards(needs, withScreens) {
	let after = location.href;
	places = new Map(needs.map(({ key }) => {
		const old = places.get(key);
		const place = old?.after === after ? old : { after, since: performance.now() };
		if (place !== old) {
			setTimeout(redraw, armDelayMs + 10);
		}
		after += key;
		return [key, place];
	}));
	return needs.map((need) => card(need, withScreens));
}

/** @param {Need} need @param {boolean} withScreen */
function card(need, withScreen) {
	const { time, body, fields, buttons } = contentOf(need);
	const waits = need.kind === 'question' || need.kind === 'confirmation';
	const terminal = withScreen ? need.terminal : undefined;
	const preview = terminal
		? h('live-screen', { key: terminal, terminal, preview: 8 })
		: need.kind === 'service' && h('service-log', { service: fullName(need.row), preview: true });
	return h(`article.card.need.${need.kind}`, { key: need.key, 'aria-label': need.title },
		h('header', {},
			h('h2', {}, need.title), badge(workspaceName(need.origin.workspace)), h('span.muted', {}, time)),
		h('div.columns', {}, h('div.about', {}, body), preview),
		h('footer', {},
			!link.settings.read_only && fields,
			h('div.buttons', {},
				!link.settings.read_only && buttons,
				!waits && h('button.quiet', { on: { click: () => dismiss(need) } }, 'Dismiss'),
				terminal && h('a.button.quiet', { href: urlOf('/terminal', { id: terminal }) }, 'Open terminal'))));
}

/** @param {Need} need @returns {Card} */
function contentOf(need) {
	switch (need.kind) {
		case 'question':
			return question(need.row);
		case 'confirmation':
			return confirmation(need.row);
		case 'prompt':
			return { ...prompt(need.row), time: `for ${roughly(need.waitedMs)}` };
		case 'service':
			return service(need.row);
		case 'limit': {
			const { command, cwd, run_id: id } = need.row;
			const output = id && h('a', { href: urlOf('/run', { id }) }, 'Read its output');
			return { body: facts({ Command: code(command), Folder: code(cwd), Output: output }) };
		}
	}
}

/**
 * @param {boolean} echo
 * @param {(answer: string) => Promise<unknown>} send
 */
const answerForm = (echo, send) => form('form.answer',
	({ answer }, element) => {
		element.reset();
		return act(send(answer), 'Sent.');
	},
	echo
		? h('p.notice.warn', {}, 'The terminal will show this answer, so the agent will see it. Type no secret here.')
		: h('p.muted', {}, 'The answer is hidden. Send it only if you trust the program that reads it.'),
	h('input', { ...verbatim, name: 'answer', type: echo ? 'text' : 'password', 'aria-label': 'Your answer' }),
	h('button.primary', {}, 'Send'));

/** @param {string} verb @param {string} done @param {(reason: string) => Promise<unknown>} send */
function refuseButton(verb, done, send) {
	async function click() {
		const field = h('label', {}, 'Tell the agent why, or what to do instead (optional)', h('input'));
		const reason = await ask(`${verb} this request?`, field, verb);
		if (reason !== null) {
			await act(send(reason), done);
		}
	}
	return h('button', { on: { click } }, verb);
}

/** @param {Question} row @returns {Card} */
function question(row) {
	const subject = { question_id: row.question_id };
	return {
		time: ago(row.asked_at),
		body: [
			h('figure.words', {}, h('figcaption', {}, 'The agent says'), h('blockquote', {}, row.message)),
			facts({ 'Read by': code(row.program), Prompt: code(row.prompt), Folder: code(row.cwd), In: terminalName(row) }),
		],
		fields: answerForm(row.echo,
			(data) => call('question.answer', { ...subject, data, allow_echo: row.echo })),
		buttons: refuseButton('Decline', 'Declined.', (reason) => call('question.decline', { ...subject, reason })),
	};
}

/** @param {Confirmation} row @returns {Card} */
function confirmation(row) {
	const subject = { confirmation_id: row.confirmation_id };
	const armed = performance.now() - (places.get(row.confirmation_id)?.since ?? Infinity) >= armDelayMs;
	const click = () => armed
		? act(call('confirmation.confirm', subject), 'Approved.')
		: toast('That request had only just appeared there. Read it, then approve it again.');
	return {
		time: `${roughly(Date.parse(row.expires_at) - Date.now())} left`,
		body: [h('pre.summary', {}, row.summary), facts({ Action: code(row.action), Folder: code(row.cwd) })],
		buttons: [
			h('button.primary', { 'aria-disabled': String(!armed), on: { click } }, 'Approve'),
			refuseButton('Deny', 'Denied.', (reason) => call('confirmation.deny', { ...subject, reason })),
		],
	};
}

/** @param {Terminal} row @returns {Card} */
function prompt(row) {
	/** No question guards this prompt, so the page makes sure itself that it still shows. @param {string} data */
	async function send(data) {
		const [now] = (await call('terminal.list', { id: row.id, all: true })).sessions;
		if (now.state !== 'input' || now.next_offset !== row.next_offset) {
			throw new Error('nothing was typed, because the program has moved on.');
		}
		await call('terminal.write', { id: row.id, data, keys: ['Enter'] });
	}
	const command = row.foreground?.command ?? row.command;
	return {
		body: facts({ Command: code(command), Prompt: code(row.prompt ?? ''), Folder: code(row.cwd) }),
		fields: answerForm(row.echo || !row.secret, send),
	};
}

/** @param {Service} row @returns {Card} */
function service(row) {
	return {
		body: facts({
			Command: code(row.command), Folder: code(row.cwd ?? ''), Why: row.failure || row.end_reason,
			Log: h('a', { href: urlOf('/service', { name: fullName(row) }) }, 'Read the log'),
		}),
		buttons: serviceButtons(row),
	};
}
