// Having a terminal's keyboard: taking it, keeping it across a reconnection, and sending input in order.

import { toast } from './actions.js';
import { errorText } from './format.js';
import { call, hasCode, link } from './link.js';
import { redraw, sleep } from './refresh.js';

/** @typedef {{data?: string, keys?: string[], paste?: boolean}} Input */

export class Takeover {
	taken = false;
	#id;
	/** The first is being sent. @type {Input[]} */
	#queue = [];
	#sent = Promise.resolve();

	/** @param {string} id @param {AbortSignal} signal hands the keyboard back */
	constructor(id, signal) {
		this.#id = id;
		link.addEventListener('state', () => this.taken && link.state === 'up' && this.take(), { signal });
		signal.addEventListener('abort', () => this.handBack());
	}

	async take() {
		this.taken = true;
		redraw();
		await call('terminal.take', { id: this.#id }).catch((error) => {
			this.taken &&= link.state !== 'up';
			toast(errorText(error));
			redraw();
		});
	}

	async handBack() {
		if (!this.taken) {
			return;
		}
		this.taken = false;
		redraw();
		await Promise.race([this.#sent, sleep(1000)]); // The last keys go first, unless they are held.
		if (!this.taken) {
			// It fails only if the connection or the terminal has ended, and then the keyboard is free too.
			await call('terminal.release', { id: this.#id }).catch(() => undefined);
		}
	}

	/** @param {Input} input */
	send(input) {
		if (this.#queue.push(input) === 1) {
			this.#sent = this.#drain();
		}
	}

	async #drain() {
		try {
			for (; this.#queue.length > 0; this.#queue.shift()) {
				await call('terminal.write', { id: this.#id, ...this.#queue[0] });
			}
		} catch (error) {
			// What follows lost or denied input was meant to come after it, so it is not sent either.
			const dropped = this.#queue.splice(0).length > 1 ? ' What you typed after it was dropped.' : '';
			toast(`${errorText(error)}.${dropped}${hasCode(error, 'denied') ? ' Ctrl-C clears the line.' : ''}`);
		}
	}
}
