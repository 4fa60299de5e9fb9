// One terminal: watching it, and taking it over.

import { cards } from '../cards.js';
import { killButton } from '../controls.js';
import { h, hasSelection } from '../dom.js';
import { bytes, terminalName, workspaceName } from '../format.js';
import { keyboard } from '../keyboard.js';
import { link } from '../link.js';
import { needs } from '../needs.js';
import { overview } from '../overview.js';
import { code, empty, facts, heading, loaded, portLinks, terminalBadge } from '../parts.js';
import { Takeover } from '../takeover.js';

/** @import { LiveScreen } from '../screen.js' */
/** @import { Terminal, View } from '../types.js' */

/** It waits for the redraw that makes the element. @param {string} selector */
const focus = (selector) => queueMicrotask(() =>
	/** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus({ preventScroll: true }));

const screen = () => /** @type {LiveScreen} */ (document.querySelector('live-screen'));

/** @type {View} */
export function terminalView(params, signal) {
	const id = params.get('id') ?? '';
	const find = () => overview.value?.terminals.find((row) => row.id === id);
	const takeover = new Takeover(id, signal);
	const drawKeyboard = keyboard((input) => {
		takeover.send(input);
		screen().goLive();
	}, toggle);

	function toggle() {
		void (takeover.taken ? takeover.handBack() : takeover.take());
		focus(takeover.taken ? '.keyboard textarea' : '.take');
	}

	/** @param {Terminal} terminal */
	function draw(terminal) {
		const typing = takeover.taken && !terminal.exited;
		const about = needs().filter((need) => need.terminal === id);
		const held = about.some((need) => need.kind === 'confirmation');
		return [
			heading(terminalName(terminal), terminalBadge(terminal), h('div.buttons', {},
				!link.settings.read_only && !terminal.exited &&
					h('button.take.primary', { on: { click: toggle } }, typing ? 'Hand back' : 'Take over'),
				killButton(terminal))),
			h(`div.console${typing ? '.taken' : ''}`, {},
				h('live-screen', {
					terminal: id, on: { click: () => hasSelection(screen()) || focus('.keyboard textarea') },
				}),
				typing && drawKeyboard()),
			held && h('p.notice.warn', { role: 'status' }, 'Input is held until the request below is approved or denied.'),
			h('div.stack', {}, cards(about, false)),
			facts({
				Workspace: workspaceName(terminal.workspace), Client: terminal.client,
				Command: code(terminal.foreground?.command ?? terminal.command), Folder: code(terminal.cwd),
				Size: `${terminal.cols} × ${terminal.rows}`, Memory: !terminal.exited && bytes(terminal.memory_bytes),
				Ports: portLinks(terminal.ports),
			}),
		];
	}

	return {
		title: () => terminalName(find() ?? { id }),
		draw: () => loaded(overview, () => {
			const terminal = find();
			return terminal ? draw(terminal) : [heading('Terminal'), empty('This terminal is gone',
				'What it printed is still in the ', h('a', { href: '/history' }, 'history'), '.')];
		}),
	};
}
