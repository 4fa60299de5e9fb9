// Desktop notifications, for a person who has asked for them.

import { toast } from './actions.js';
import { h } from './dom.js';
import { printable, workspaceName } from './format.js';
import { redraw } from './refresh.js';
import { navigate } from './router.js';

/** @import { Need } from './needs.js' */

const supported = 'Notification' in window;
const enabled = () => supported && Notification.permission === 'granted' && localStorage.getItem('notify') === 'true';

/** @type {Set<string> | undefined} */
let known;

/** Announces what is new since the last call. @param {Need[]} needs */
export function notify(needs) {
	const fresh = needs.filter((need) => known && !known.has(need.key));
	known = new Set(needs.map((need) => need.key));
	if (fresh.length === 0 || !enabled()) {
		return;
	}
	const [{ title, origin, key }] = fresh;
	const body = workspaceName(origin.workspace) + (fresh.length > 1 ? `, and ${fresh.length - 1} more` : '');
	// The tag keeps several tabs from each showing it.
	const notification = new Notification(printable(title), { body: printable(body), tag: key });
	notification.onclick = () => {
		window.focus();
		navigate('/');
	};
}

async function toggle() {
	const wanted = !enabled();
	if (wanted && (await Notification.requestPermission()) !== 'granted') {
		toast('The browser does not allow this page to show notifications.');
	}
	localStorage.setItem('notify', String(wanted));
	redraw();
}

export const notifySwitch = () => supported &&
	h('button.switch', { role: 'switch', 'aria-checked': String(enabled()), on: { click: toggle } }, 'Notify me');
