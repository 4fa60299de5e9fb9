// The buttons that stop and restart things.

import { askingButton } from './actions.js';
import { h } from './dom.js';
import { fullName, terminalName } from './format.js';
import { call } from './link.js';

/** @import { Process, Service, Terminal } from './types.js' */

const withAll = 'It ends, with everything that it has started.';

/** A service that waits to be restarted has no process, but can be stopped. @param {Service} service */
export const isActive = ({ state }) => state !== 'stopped' && state !== 'failed';

/** @param {Service} service */
export function serviceButtons(service) {
	const [subject, name] = [`the service ${service.name}`, fullName(service)];
	return [
		askingButton({ verb: 'Restart', subject, warning: h('code', {}, service.command), done: 'Restarted.' },
			async () => {
				const { state } = await call('service.restart', { name });
				if (state !== 'ready') {
					throw new Error(`${subject} was started, but is not ready; its state is ${state}.`);
				}
			}),
		isActive(service) &&
			askingButton({ verb: 'Stop', subject, warning: withAll, done: 'Stopped.' }, () => call('service.stop', { name })),
	];
}

/** @param {Terminal} terminal */
export const killButton = (terminal) => !terminal.exited &&
	askingButton({ verb: 'Stop', subject: terminalName(terminal), warning: withAll, done: 'Stopped.' },
		() => call('terminal.kill', { id: terminal.id }));

/** @param {Process} process */
export const processButton = ({ pid, command }) =>
	askingButton({ verb: 'Stop', subject: `process ${pid}`, warning: h('code', {}, command), done: 'Stopped.' },
		() => call('process.stop', { pid }));

/** @param {string} name @param {string[]} contents what runs in it */
export const workspaceButton = (name, contents) =>
	askingButton({
		verb: 'Stop',
		subject: name ? `the workspace ${name}` : 'the unnamed workspace',
		warning: [
			'Everything in it ends, and so does whatever its ended commands have left behind.',
			h('ul', {}, contents.map((text) => h('li', {}, text))),
		],
		done: 'Stopped.',
	}, () => call('workspace.stop', { name }));
