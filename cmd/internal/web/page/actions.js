// Doing something for the person: asking first, and saying how it went.

import { h } from './dom.js';
import { errorText } from './format.js';
import { link } from './link.js';
import { markStale } from './refresh.js';

/** @import { Child } from './dom.js' */

/** @param {string} text @param {'bad' | 'good'} tone */
export function toast(text, tone = 'bad') {
	const element = h(`p.toast.${tone}`, {}, text);
	document.getElementById('toasts')?.append(element);
	setTimeout(() => element.remove(), tone === 'bad' ? 10_000 : 3000);
}

/** @param {Promise<unknown>} work @param {string} done what to say if it succeeds */
export async function act(work, done) {
	try {
		await work;
		toast(done, 'good');
	} catch (error) {
		toast(errorText(error));
	}
	markStale();
}

/**
 * Asks in a dialog. It gives the text of the dialog's input, "" if it has none, and null if the person cancels.
 * @param {string} title
 * @param {Child} body
 * @param {string} verb the label of the button that goes ahead
 * @returns {Promise<string | null>}
 */
export function ask(title, body, verb) {
	const dialog = /** @type {HTMLDialogElement} */ (h('dialog', { 'aria-labelledby': 'dialog-title' },
		h('form', { method: 'dialog' },
			h('h2', { id: 'dialog-title' }, title),
			body,
			h('div.buttons', {},
				h('button', { type: 'button', on: { click: () => dialog.close() } }, 'Cancel'),
				h('button.danger', { value: 'yes' }, verb)))));
	document.body.append(dialog);
	dialog.showModal();
	return new Promise((resolve) => {
		dialog.onclose = () => {
			resolve(dialog.returnValue === 'yes' ? dialog.querySelector('input')?.value ?? '' : null);
			dialog.remove();
		};
	});
}

/**
 * Returns a button that changes something once the person has agreed. A read-only page has none.
 * @param {{verb: string, subject: string, warning: Child, done: string}} words
 * @param {() => Promise<unknown>} work
 */
export function askingButton({ verb, subject, warning, done }, work) {
	async function click() {
		if ((await ask(`${verb} ${subject}?`, h('div', {}, warning), verb)) !== null) {
			await act(work(), done);
		}
	}
	return !link.settings.read_only && h('button', { key: verb, 'aria-label': `${verb} ${subject}`, on: { click } }, verb);
}
