// The small pieces that several views share.

import { h } from './dom.js';
import { errorText } from './format.js';
import { link } from './link.js';

/** @import { Child } from './dom.js' */
/** @import { Run, Service, Terminal } from './types.js' */

/** @param {string} text @param {'good' | 'warn' | 'bad' | 'busy' | 'plain'} tone */
export const badge = (text, tone = 'plain') => h(`span.badge.${tone}`, {}, text);

/** @param {Terminal} terminal */
export function terminalBadge({ taken, state, secret, exit_code: code }) {
	if (state === 'exited') {
		return badge(`ended with ${code ?? 'no status'}`);
	}
	if (taken) {
		return badge('taken over', 'busy');
	}
	if (state === 'input') {
		return badge(secret ? 'needs a password' : 'needs input', 'warn');
	}
	return state === 'prompt' ? badge('idle') : badge('running', 'good');
}

/** @param {Service} service */
export const serviceBadge = ({ state }) =>
	badge(state, state === 'ready' ? 'good' : state === 'failed' ? 'bad' : state === 'stopped' ? 'plain' : 'warn');

/** @param {Run} run */
export function runBadge({ state, exit_code: code, limit }) {
	if (code === null) {
		return badge(state, state === 'running' ? 'busy' : 'plain');
	}
	return badge(limit ? `${limit} limit` : `exit ${code}`, code === 0 ? 'good' : 'bad');
}

/**
 * A port is a link only if the browser is on the daemon's machine. It names the loopback otherwise than the page does,
 * so that the server there is not sent the page's cookie.
 * @param {number[]} ports
 */
export function portLinks(ports) {
	const near = !link.settings.remote && ['127.0.0.1', '[::1]', 'localhost'].includes(location.hostname);
	const host = location.hostname === 'localhost' ? '127.0.0.1' : 'localhost';
	return ports.map((port) => near
		? h('a.port', { href: `http://${host}:${port}/`, target: '_blank', rel: 'noopener noreferrer' }, `:${port}`)
		: h('span.port', {}, `:${port}`));
}

/** Shows the facts that have a value. @param {Record<string, Child>} values */
export const facts = (values) => h('dl.facts', {}, Object.entries(values)
	.filter(([, value]) => value && !(Array.isArray(value) && value.length === 0))
	.map(([name, value]) => h('div', { key: name }, h('dt', {}, name), h('dd', {}, value))));

/** @param {string} text */
export const code = (text) => text && h('code', {}, text);

/** @param {Child} title @param {Child[]} rest what stands beside it */
export const heading = (title, ...rest) => h('header.heading', {}, h('h1', { tabindex: -1 }, title), rest);

/** @param {string} title @param {Child[]} advice */
export const empty = (title, ...advice) => h('div.empty', {}, h('h2', {}, title), h('p', {}, advice));

/**
 * Draws what has been loaded, below the error if the last attempt failed.
 * @template T
 * @param {{value?: T, error?: unknown}} followed
 * @param {(value: T) => Child} draw
 */
export function loaded({ value, error }, draw) {
	const failure = error !== undefined && h('p.notice.bad', { role: 'alert' }, errorText(error));
	return [failure, value === undefined ? !failure && h('p.loading', {}, 'Loading…') : draw(value)];
}

/**
 * Returns a form that passes its fields on.
 * @param {string} tag
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => unknown} onSubmit
 * @param {Child[]} children
 */
export function form(tag, onSubmit, ...children) {
	/** @param {SubmitEvent} event */
	function submit(event) {
		event.preventDefault();
		const element = /** @type {HTMLFormElement} */ (event.target);
		onSubmit(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(element))), element);
	}
	return h(tag, { on: { submit } }, children);
}

/** The attributes of a field whose text a browser must neither correct, remember nor send to a spelling service. */
export const verbatim = { autocomplete: 'off', autocapitalize: 'off', autocorrect: 'off', spellcheck: 'false' };
