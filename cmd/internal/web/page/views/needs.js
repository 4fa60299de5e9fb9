// Needs you: everything that waits for the person.

import { cards } from '../cards.js';
import { h } from '../dom.js';
import { needs } from '../needs.js';
import { overview } from '../overview.js';
import { empty, heading, loaded } from '../parts.js';

/** @type {import('../types.js').View} */
export const needsView = () => ({
	title: () => 'Needs you',
	draw: () => [
		heading('Needs you'),
		loaded(overview, () => {
			const waiting = cards(needs(), true);
			return waiting.length > 0 ? h('div.stack', {}, waiting) : empty('Nothing needs you',
				'Questions, approvals, waiting prompts, failed services and limits that were hit appear here. ',
				h('a', { href: '/workspaces' }, 'See what is running'), '.');
		}),
	],
});
