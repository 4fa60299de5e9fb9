// One service, and its log.

import { serviceButtons } from '../controls.js';
import { h } from '../dom.js';
import { bytes, fullName, limitText, workspaceName } from '../format.js';
import { overview } from '../overview.js';
import { code, empty, facts, heading, loaded, portLinks, serviceBadge } from '../parts.js';
import { urlOf } from '../router.js';

/** @import { Service, View } from '../types.js' */

/** @param {Service} service */
const draw = (service) => [
	heading(service.name, serviceBadge(service), h('div.buttons', {}, serviceButtons(service))),
	// A service that has ended gets new streams when it is started again.
	h('service-log', { key: service.run_id ?? service.pid ?? '', service: fullName(service) }),
	facts({
		Workspace: workspaceName(service.workspace), Client: service.client, Command: code(service.command),
		Folder: code(service.cwd ?? ''), Ports: portLinks(service.ports), Restarts: service.restarts,
		Memory: service.pid !== null && bytes(service.memory_bytes), Limit: service.limit && `It ${limitText(service)}.`,
		Ended: service.failure || service.end_reason,
		Output: service.run_id && h('a', { href: urlOf('/run', { id: service.run_id }) }, 'Search all of its last run'),
	}),
];

/** @type {View} */
export function serviceView(params) {
	const find = () => overview.value?.services.find((row) => fullName(row) === params.get('name'));
	return {
		title: () => find()?.name ?? 'Service',
		draw: () => loaded(overview, () => {
			const service = find();
			return service ? draw(service) : [heading('Service'), empty('This service is gone',
				'What it printed is still in the ', h('a', { href: '/history' }, 'history'), '.')];
		}),
	};
}
