// The field and the row of special keys through which a person types into a terminal.

import { h } from './dom.js';
import { keyName, withCtrl } from './keys.js';
import { verbatim } from './parts.js';
import { redraw } from './refresh.js';

/** @import { Input } from './takeover.js' */

/** The keys that a phone lacks, by their labels. */
const specialKeys = {
	Esc: 'Escape', Tab: 'Tab', '^C': 'C-c', '^D': 'C-d', '←': 'Left', '↓': 'Down', '↑': 'Up', '→': 'Right', '⏎': 'Enter',
};

/**
 * Returns the function that draws the keyboard.
 * @param {(input: Input) => void} send
 * @param {() => void} leave is called for Ctrl-], since Tab and Escape go to the terminal
 */
export function keyboard(send, leave) {
	let ctrl = false; // The Ctrl button applies to the next character.

	/** @param {Event} event @param {Input} input */
	function sendInstead(event, input) {
		event.preventDefault();
		send(input);
	}

	/** An input method's text is sent once it is complete. @param {Event} event */
	function sendText(event) {
		const field = /** @type {HTMLTextAreaElement} */ (event.target);
		if (field.value && !(event instanceof InputEvent && event.isComposing)) {
			const key = ctrl && withCtrl(field.value);
			send(key ? { keys: [key] } : { data: field.value.replaceAll('\n', '\r') });
			field.value = '';
			setCtrl(false);
		}
	}

	/** @param {boolean} down */
	function setCtrl(down) {
		if (ctrl !== down) {
			ctrl = down;
			redraw();
		}
	}

	/** @type {import('./dom.js').Handlers} */
	const on = {
		input: sendText,
		compositionend: sendText,
		keydown(event) {
			const key = keyName(event);
			if (key === 'C-]') {
				leave();
			} else if (key) {
				sendInstead(event, { keys: [key] });
			}
		},
		beforeinput(event) { // A phone's keyboard may not name the key.
			if (event.inputType === 'deleteContentBackward' && !event.isComposing) {
				sendInstead(event, { keys: ['Backspace'] });
			}
		},
		paste(event) {
			const data = event.clipboardData?.getData('text/plain').replace(/\r?\n/g, '\r');
			if (data) {
				sendInstead(event, { data, paste: true });
			}
		},
	};

	/** The field keeps the focus, or a phone would put its keyboard away. @param {Event} event */
	const mousedown = (event) => event.preventDefault();

	return () => h('div.keyboard', {},
		h('textarea', {
			...verbatim, on, rows: 1, 'aria-label': 'Type into the terminal. Control and ] hands it back.',
			placeholder: 'Type here. Ctrl-] hands back.',
		}),
		h('div.keys', {},
			h('button', { 'aria-pressed': String(ctrl), on: { mousedown, click: () => setCtrl(!ctrl) } }, 'Ctrl'),
			Object.entries(specialKeys).map(([label, key]) =>
				h('button', { 'aria-label': key, on: { mousedown, click: () => send({ keys: [key] }) } }, label))));
}
