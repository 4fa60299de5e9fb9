// When the page asks the daemon again, and when it redraws. Nothing is asked on a timer alone, so an idle page costs
// the daemon nothing.

import { link } from './link.js';

/** It sends `stale` when what has been loaded may be out of date, and `redraw` when the page should be drawn. */
export const page = new EventTarget();

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let redrawing = false;

export function redraw() {
	if (!redrawing) {
		redrawing = true;
		queueMicrotask(() => {
			redrawing = false;
			page.dispatchEvent(new Event('redraw'));
		});
	}
}

let staleAt = 0;

export function markStale() {
	staleAt = performance.now();
	page.dispatchEvent(new Event('stale'));
}

/** Memory and ports change with no event. So they are fetched now and then while there is output, or a person. */
export function noteActivity() {
	if (performance.now() - staleAt > 5000) {
		markStale();
	}
}

/** @type {number[]} */
let afterEvent = [];

link.addEventListener('event', () => {
	markStale();
	// What has just started opens its ports a little later.
	afterEvent.forEach(clearTimeout);
	afterEvent = [1000, 3000].map((ms) => setTimeout(markStale, ms));
});
link.addEventListener('state', markStale);
link.addEventListener('state', redraw);
for (const name of ['pointermove', 'keydown', 'visibilitychange']) {
	document.addEventListener(name, noteActivity);
}

/**
 * Loads a value, and again whenever it may be out of date. After a failure it keeps the last value.
 * @template T
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} load
 * @param {(value: T) => boolean} isFinal says that a value is not worth loading again
 */
export function follow(signal, load, isFinal = () => false) {
	/** @type {{value?: T, error?: unknown, reload: () => void}} */
	const followed = { reload };
	let wanted = false;
	let loading = false;
	async function reload() {
		wanted = followed.value === undefined || !isFinal(followed.value);
		while (wanted && !loading && link.state === 'up' && !signal.aborted) {
			[wanted, loading] = [false, true];
			const began = performance.now();
			try {
				[followed.value, followed.error] = [await load(), undefined];
				wanted &&= !isFinal(followed.value);
			} catch (error) {
				followed.error = link.state === 'up' ? error : undefined; // Otherwise the banner says it.
			}
			redraw();
			// Agents' lists wait behind the page's, so it leaves the daemon most of the time.
			await sleep(Math.min(3 * (performance.now() - began), 2000));
			loading = false;
		}
	}
	page.addEventListener('stale', reload, { signal });
	reload();
	return followed;
}
