// The WebSocket to the server: requests, their replies, and reconnecting.

/** @import { Replies } from './types.js' */

/** A Failure is an error reply. */
class Failure extends Error {
	/** @param {{code: string, message: string}} error */
	constructor({ code, message }) {
		super(message);
		this.code = code;
	}
}

/** It sends `state` when its state changes, and `event` when the daemon has had one. */
export const link = Object.assign(new EventTarget(), {
	/** @type {'connecting' | 'up' | 'down' | 'locked'} */
	state: /** @type {const} */ ('connecting'),
	why: '', // it is down
	settings: { read_only: true, workspace: '', remote: false },
});

/** @typedef {{ok: boolean, error: {code: string, message: string}}} Reply */
/** @typedef {{settings?: typeof link.settings, id?: number, reply: Reply, changed?: boolean, down?: string}} Message */

/** @type {WebSocket} */
let socket;
/** @type {Map<number, (reply: Reply) => void>} */
const pending = new Map();
let lastId = 0;
let failures = 0;

/** @param {typeof link.state} state @param {string} why */
function setState(state, why = '') {
	Object.assign(link, { state, why });
	link.dispatchEvent(new Event('state'));
}

/** Stores the key that the server has put in the address, and takes it out of there. */
function takeKey() {
	const given = new URLSearchParams(location.hash.slice(1)).get('key');
	if (given && /^\w+$/.test(given)) {
		localStorage.setItem('key', given);
		history.replaceState(null, '', location.pathname + location.search);
	}
	return localStorage.getItem('key') ?? 'none';
}

export function connect() {
	let why = '';
	let opened = false;
	socket = new WebSocket(`${location.origin.replace('http', 'ws')}/socket`, takeKey());
	socket.onopen = () => (opened = true);
	socket.onmessage = ({ data }) => {
		const message = /** @type {Message} */ (JSON.parse(data));
		if (message.id) {
			pending.get(message.id)?.(message.reply);
		} else if (message.settings) {
			[link.settings, failures] = [message.settings, 0];
			setState('up');
		} else if (message.changed) {
			link.dispatchEvent(new Event('event'));
		} else {
			why = message.down ?? '';
		}
	};
	socket.onclose = async () => {
		if (link.state === 'up') {
			setState('down');
		}
		const message = 'the connection was lost, so this may or may not have happened';
		pending.forEach((settle) => settle({ ok: false, error: { code: 'unavailable', message } }));
		// A WebSocket does not say why it was refused, so a plain request finds out.
		const status = opened ? 200 : await fetch('/').then((response) => response.status, () => 0);
		const refused = status === 401 || status === 403 || (status === 200 && !opened && failures > 2);
		setState(refused ? 'locked' : 'down', status ? why : 'deskbrid-ctl web does not answer');
		setTimeout(connect, Math.min(100 * 2 ** failures++, 5000));
	};
}

/**
 * Makes a request. Aborting the signal cancels it in the daemon.
 * @template {keyof Replies} Action
 * @param {Action} type
 * @param {object} params
 * @param {{signal?: AbortSignal, lastRows?: number}} options
 * @returns {Promise<Replies[Action]>}
 */
export async function call(type, params = {}, { signal, lastRows } = {}) {
	signal?.throwIfAborted();
	if (link.state !== 'up') {
		throw new Failure({ code: 'unavailable', message: 'the daemon is not connected, so nothing was sent' });
	}
	const id = ++lastId;
	const { promise, resolve, reject } = /** @type {PromiseWithResolvers<Reply>} */ (Promise.withResolvers());
	const cancel = () => {
		socket.send(JSON.stringify({ id }));
		reject(signal?.reason);
	};
	pending.set(id, resolve);
	signal?.addEventListener('abort', cancel);
	socket.send(JSON.stringify({ id, request: { type, ...params }, last_rows: lastRows }));
	const reply = await promise.finally(() => {
		pending.delete(id);
		signal?.removeEventListener('abort', cancel);
	});
	if (!reply.ok) {
		throw new Failure(reply.error);
	}
	return /** @type {Replies[Action]} */ (/** @type {unknown} */ (reply));
}

/** @param {unknown} error @param {string} code */
export const hasCode = (error, code) => error instanceof Failure && error.code === code;

/** Returns the parameter that narrows a list as `--workspace` has asked. */
export const narrowed = () => ({ in_workspace: link.settings.workspace || undefined });
