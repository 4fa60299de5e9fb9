// <service-log service="WORKSPACE/NAME"> follows the end of a service's output, and consumes none of it.

import { h, patch } from './dom.js';
import { errorText } from './format.js';
import { call } from './link.js';
import { LiveElement, watchScrolling } from './live.js';
import { noteActivity, page, sleep } from './refresh.js';

const [previewBytes, tailBytes] = [2048, 65536];
const waitMs = 3600_000;

class ServiceLog extends LiveElement {
	#text = h('pre.output', { on: { scroll: () => this.reconsider() } });
	#isScrolledUp = watchScrolling(this.#text);

	connectedCallback() {
		this.append(this.#text);
		if (!this.hasAttribute('preview')) {
			Object.assign(this.#text, { tabIndex: 0, role: 'region', ariaLabel: 'Log' });
		}
		super.connectedCallback();
	}

	isPaused() {
		return (!this.hasAttribute('preview') && this.#isScrolledUp()) || super.isPaused();
	}

	/** @param {AbortSignal} signal */
	async follow(signal) {
		const stream = { name: this.getAttribute('service'), stream: 'both' };
		const offset = this.hasAttribute('preview') ? -previewBytes : -tailBytes;
		for (;;) {
			// The whole tail is read each time, because new output may draw over old.
			const tail = await call('service.read', { ...stream, offset, format: 'text' }, { signal });
			patch(this.#text, tail.data.trimEnd() || h('span.muted', {}, 'It has printed nothing.'));
			this.#text.scrollTop = this.#text.scrollHeight;
			noteActivity();
			await sleep(250);
			await (tail.eof
				? new Promise((resolve) => page.addEventListener('stale', resolve, { signal, once: true }))
				: call('service.read', { ...stream, offset: tail.next_offset, timeout: waitMs, format: 'text' }, { signal }));
		}
	}

	/** @param {unknown} error */
	showError(error) {
		patch(this.#text, errorText(error));
	}
}

customElements.define('service-log', ServiceLog);
