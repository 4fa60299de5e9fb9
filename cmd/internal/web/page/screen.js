// <live-screen terminal="ID"> shows a terminal, and changes nothing about it. With preview="N" it shows only the last
// N rows that are in use.

import { h, patch } from './dom.js';
import { errorText } from './format.js';
import { call } from './link.js';
import { LiveElement, watchScrolling } from './live.js';
import { paintRows } from './paint.js';
import { noteActivity, sleep } from './refresh.js';

/** @import { Frame } from './types.js' */

/** Live frames bring a little scrollback, so that there is something to scroll to. The rest is fetched then. */
const [liveScrollback, allScrollback] = [40, 10_000];
const waitMs = 3600_000;
const previewEveryMs = 250;

export class LiveScreen extends LiveElement {
	#rows = h('div.rows');
	#cursor = h('div.cursor');
	#scroller = h('div.scroller', { on: { scroll: () => this.#noteScroll() } },
		h('div.grid', {}, this.#rows, this.#cursor));
	#status = h('div.status');
	#isScrolledUp = watchScrolling(this.#scroller);
	#scrolledUp = false; // as it was when last noted
	#followsCursor = false;

	get #previewRows() {
		return Number(this.getAttribute('preview'));
	}

	connectedCallback() {
		this.append(this.#scroller, this.#status);
		if (this.#previewRows) {
			this.style.setProperty('--rows', String(this.#previewRows));
		} else {
			Object.assign(this.#scroller, { tabIndex: 0, role: 'region', ariaLabel: 'Screen and scrollback' });
		}
		super.connectedCallback();
	}

	isPaused() {
		return (!this.#previewRows && this.#isScrolledUp()) || super.isPaused();
	}

	reconsider() {
		super.reconsider();
		// This also removes the error of a request that was lost with the connection.
		patch(this.#status, !this.#previewRows && this.isPaused() &&
			h('button', { on: { click: () => this.goLive() } }, 'Paused · back to live'));
	}

	/** Ends a pause, and brings the cursor into view with the next frame. */
	goLive() {
		if (super.isPaused()) {
			getSelection()?.removeAllRanges();
		}
		[this.#scrolledUp, this.#followsCursor] = [false, true];
		this.#scroller.scrollTop = this.#scroller.scrollHeight;
		this.reconsider();
	}

	/** @param {AbortSignal} signal */
	async follow(signal) {
		const lastRows = this.#previewRows;
		const request = { id: this.getAttribute('terminal'), timeout: waitMs, scrollback: lastRows ? 0 : liveScrollback };
		/** @type {Frame | undefined} */
		let frame;
		// The next frame is asked for only once the last is painted, so a flood cannot get ahead of the page.
		for (let streak = 0; !frame?.exited; ) {
			const asked = performance.now();
			frame = await call('terminal.screen', { ...request, since: frame?.revision }, { signal, lastRows });
			// The person may have scrolled since the browser last said so.
			this.#noteScroll();
			signal.throwIfAborted();
			streak = performance.now() - asked < 30 ? streak + 1 : 0;
			this.#paint(frame);
			noteActivity();
			// An echo is shown at once, and only steady output is slowed down.
			await sleep(lastRows ? previewEveryMs : Math.min(Math.max(0, streak - 3) * 5, 40));
		}
	}

	/** @param {unknown} error */
	showError(error) {
		patch(this.#status, h('p', {}, errorText(error)));
	}

	get #fromBottom() {
		return this.#scroller.scrollHeight - this.#scroller.clientHeight - this.#scroller.scrollTop;
	}

	/** @param {Frame} frame */
	#paint({ rows, cursor, height, width, exited }) {
		const fromBottom = this.#scrolledUp ? this.#fromBottom : 0;
		paintRows(this.#rows, rows);
		for (const [name, value] of Object.entries({ rows: height, cols: width, row: cursor.row, col: cursor.col })) {
			this.#scroller.style.setProperty(`--${name}`, String(value));
		}
		this.#cursor.hidden = !cursor.visible || exited || cursor.row < 0;
		this.#scroller.scrollTop += this.#fromBottom - fromBottom;
		if (this.#followsCursor) {
			this.#followsCursor = false;
			this.#cursor.scrollIntoView({ block: 'nearest', inline: 'nearest' });
		}
	}

	async #noteScroll() {
		const scrolledUp = !this.#previewRows && this.#isScrolledUp();
		if (scrolledUp === this.#scrolledUp) {
			return;
		}
		this.#scrolledUp = scrolledUp;
		this.reconsider();
		if (scrolledUp) {
			const request = { id: this.getAttribute('terminal'), scrollback: allScrollback };
			const frame = await call('terminal.screen', request).catch((error) => this.showError(error));
			if (frame && this.#scrolledUp && !super.isPaused()) {
				this.#paint(frame);
			}
		}
	}
}

customElements.define('live-screen', LiveScreen);
