// The actor tree, and the state of one actor.

import { h } from '../dom.js';
import { duration } from '../format.js';
import { call } from '../link.js';
import { code, facts, heading, loaded } from '../parts.js';
import { follow } from '../refresh.js';
import { urlOf } from '../router.js';

/** @import { Actor, ActorDetail, View } from '../types.js' */

/** @param {Actor} actor */
function row({ path, state, mailbox, processed, restarts, name, command }) {
	const parts = path.split('/');
	return h('tr', { key: path },
		h('td', {}, parts.slice(1).map(() => h('span.indent')), h('a', { href: urlOf('/actors', { path }) }, parts.at(-1))),
		h('td', {}, state),
		[mailbox, processed, restarts].map((count) => h('td.number', {}, count)),
		h('td', {}, name && `${name}: `, code(command ?? '')));
}

/** @param {ActorDetail} actor */
const detail = (actor) => h('section.card.detail', {}, h('h2', {}, actor.path), facts({
	Kind: actor.kind,
	Waiters: actor.waiters.map((waiter) => `${waiter.action} for ${duration(waiter.waited_ms)}`).join(', ') || 'none',
	Timers: actor.timers.map((timer) => `${timer.name} in ${duration(timer.due_ms)}`).join(', ') || 'none',
	Buffers: actor.buffers.map((buffer) => `${buffer.name}: ${buffer.used} of ${buffer.capacity}`).join(', ') || 'none',
	'Last panic': actor.last_failure?.reason,
}));

/** @type {View} */
export function actorsView(params, signal) {
	const path = params.get('path');
	const inspected = path && follow(signal, () => call('debug.inspect', { path }, { signal }));
	let [output, pauseMs, timer] = [0, 0, 0];
	// The counts change with no event. They are fetched each second while children print, and else ever more seldom.
	const tree = follow(signal, async () => {
		const { actors } = await call('debug.tree', {}, { signal });
		const printed = actors.reduce((sum, actor) => sum + (actor.output_bytes ?? 0), 1);
		[output, pauseMs] = [printed, printed === output ? Math.min(2 * pauseMs, 3600_000) : 1000];
		clearTimeout(timer);
		timer = setTimeout(() => [tree, inspected].forEach((followed) => followed && followed.reload()), pauseMs);
		return actors;
	});
	return {
		title: () => 'Actors',
		draw: () => [
			heading('Actors'),
			inspected && loaded(inspected, detail),
			loaded(tree, (actors) => h('div.card.table', { tabindex: 0, role: 'region', 'aria-label': 'Actor tree' },
				h('table', {},
					h('thead', {}, h('tr', {},
						h('th', {}, 'Actor'), h('th', {}, 'State'),
						['Mailbox', 'Handled', 'Restarts'].map((title) => h('th.number', {}, title)), h('th', {}, 'Child'))),
					h('tbody', {}, actors.map(row))))),
		],
	};
}
