// How amounts, times and names read.

/** @import { Origin, Run, Usage } from './types.js' */

/**
 * Spells out the control characters and direction overrides, with which a command could be made to look like another.
 * @param {string} text
 */
export const printable = (text) =>
	text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** @param {number} count */
export function bytes(count) {
	const power = Math.min(Math.floor(Math.log2(count || 1) / 10), 4);
	const amount = count / 1024 ** power;
	return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

/** @param {number} ms */
export function duration(ms) {
	const s = Math.floor(ms / 1000);
	if (s < 10) {
		return s < 1 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
	}
	return s < 60 || s >= 3600 ? roughly(ms) : `${Math.floor(s / 60)} min ${s % 60} s`;
}

/** @param {number} ms */
export function roughly(ms) {
	const s = Math.max(0, Math.floor(ms / 1000));
	const [size, unit] = s < 60 ? [1, 's'] : s < 3600 ? [60, 'min'] : s < 172800 ? [3600, 'h'] : [86400, 'days'];
	return `${Math.floor(s / size)} ${unit}`;
}

/** @param {string} timestamp */
export const ago = (timestamp) => `${roughly(Date.now() - Date.parse(timestamp))} ago`;

/** @param {string | undefined} name */
export const workspaceName = (name) => name || 'Unnamed workspace';

/** Returns the name by which any request finds a service. @param {Origin & {name: string}} service */
export const fullName = (service) => `${service.workspace ?? ''}/${service.name}`;

/** @param {{id: string, name?: string}} terminal */
export const terminalName = (terminal) => terminal.name || `terminal ${terminal.id.slice(-6)}`;

/** @param {Run} run */
export function runKind({ kind, name }) {
	return kind === 'command' ? `command in ${name || 'a terminal'}` : `${kind} ${name ?? ''}`.trim();
}

/** @param {Usage} usage */
export function limitText({ limit, peak_memory_bytes: peak }) {
	return `hit its limit on ${limit}${peak ? `, with a peak of ${bytes(peak)}` : ''}`;
}

/** @param {unknown} error */
export function errorText(error) {
	const text = error instanceof Error ? error.message : String(error);
	return text.charAt(0).toUpperCase() + text.slice(1);
}
