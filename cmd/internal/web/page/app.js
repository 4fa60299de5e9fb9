// The page's frame: the navigation, the state of the connection, and the view that the URL names.

import './log.js';
import './screen.js';
import { h, patch } from './dom.js';
import { errorText, printable } from './format.js';
import { connect, link } from './link.js';
import { needs } from './needs.js';
import { notify, notifySwitch } from './notify.js';
import { overview } from './overview.js';
import { badge, code, empty, heading } from './parts.js';
import { noteActivity, page, redraw } from './refresh.js';
import { router } from './router.js';
import { actorsView } from './views/actors.js';
import { historyView } from './views/history.js';
import { needsView } from './views/needs.js';
import { runView } from './views/run.js';
import { serviceView } from './views/service.js';
import { terminalView } from './views/terminal.js';
import { workspacesView } from './views/workspaces.js';

/** @import { Drawing, View } from './types.js' */

/** Each path's view, and the tab that it is under. @type {Map<string, [View, string]>} */
const routes = new Map([
	['/', [needsView, '/']],
	['/workspaces', [workspacesView, '/workspaces']],
	['/terminal', [terminalView, '/workspaces']],
	['/service', [serviceView, '/workspaces']],
	['/history', [historyView, '/history']],
	['/run', [runView, '/history']],
	['/actors', [actorsView, '/actors']],
]);
const tabs = { '/': 'Needs you', '/workspaces': 'Workspaces', '/history': 'History', '/actors': 'Actors' };

/** @type {View} */
const missingView = () => ({
	title: () => 'No such page',
	draw: () => [heading('No such page'), empty('Nothing is at this address', 'The tabs above lead to everything.')],
});

const root = /** @type {HTMLElement} */ (document.getElementById('app'));
let leaving = new AbortController();
/** @type {{drawing: Drawing, tab: string, serial: number}} */
let current;

function open() {
	leaving.abort();
	leaving = new AbortController();
	const [view, tab] = routes.get(location.pathname) ?? [missingView, ''];
	const drawing = view(new URLSearchParams(location.search), leaving.signal);
	current = { drawing, tab, serial: (current?.serial ?? 0) + 1 };
	draw();
}

function banner() {
	if (link.state === 'locked') {
		return h('p.banner.bad', {}, 'This tab is signed out. Open the address that ', code('deskbrid-ctl web'),
			' printed when it last started.');
	}
	return link.state === 'down' &&
		h('p.banner.warn', {}, 'Reconnecting… What you see may be out of date. ', errorText(link.why));
}

function draw() {
	const waiting = needs();
	const { read_only: readOnly, workspace } = link.settings;
	document.title = `${waiting.length ? `(${waiting.length}) ` : ''}${printable(current.drawing.title())} · deskbrid`;
	patch(root, [
		h('header.top', {},
			h('a.brand', { href: '/' }, h('img', { src: '/page/icon.svg', alt: '' }), 'deskbrid'),
			h('nav', {}, Object.entries(tabs).map(([href, label]) =>
				h('a', { href, 'aria-current': href === current.tab && 'page' },
					label, href === '/' && waiting.length > 0 && h('span.count', {}, waiting.length)))),
			h('div.tools', {},
				workspace && badge(`only ${workspace}`), overview.value && readOnly && badge('read-only'), notifySwitch())),
		h('div.banners', { role: 'status' }, banner()),
		h('main', { key: current.serial }, current.drawing.draw()),
	]);
	if (overview.value) {
		notify(waiting);
	}
}

page.addEventListener('redraw', draw);
router.addEventListener('navigate', () => {
	open();
	noteActivity();
	scrollTo(0, 0);
	root.querySelector('h1')?.focus(); // The keyboard and a screen reader then go on from the new view.
});
setInterval(redraw, 1000); // Ages and deadlines change with the time alone.
connect();
open();
