// What the elements that follow a child's output have in common.

import { hasSelection } from './dom.js';
import { link } from './link.js';

/**
 * Returns a function that reports whether the person has scrolled an element up from its end. A window that changes its
 * size moves the end out of view too, so the function then brings it back.
 * @param {Element} element
 */
export function watchScrolling(element) {
	const windowSize = () => `${innerWidth} ${innerHeight}`;
	let size = '';
	let scrolledUp = false;
	return () => {
		if (size !== windowSize() && !scrolledUp) {
			element.scrollTop = element.scrollHeight;
		}
		size = windowSize();
		scrolledUp = element.scrollHeight - element.clientHeight - element.scrollTop > 4;
		return scrolledUp;
	};
}

/** A LiveElement follows its output only while somebody can see it, and is not reading or selecting what it shows. */
export class LiveElement extends HTMLElement {
	#attached = new AbortController();
	/** @type {AbortController | undefined} */
	#following;
	#inView = false;
	#viewport = new IntersectionObserver((entries) => {
		this.#inView = entries[entries.length - 1].isIntersecting;
		this.reconsider();
	});

	connectedCallback() {
		this.#attached = new AbortController();
		const { signal } = this.#attached;
		link.addEventListener('state', () => this.reconsider(), { signal });
		addEventListener('resize', () => this.reconsider(), { signal });
		for (const name of ['selectionchange', 'visibilitychange']) {
			document.addEventListener(name, () => this.reconsider(), { signal });
		}
		this.#viewport.observe(this);
	}

	disconnectedCallback() {
		this.#attached.abort();
		this.#viewport.disconnect();
		this.#inView = false;
		this.reconsider();
	}

	/** Reports whether new output would disturb the person. */
	isPaused() {
		return hasSelection(this);
	}

	reconsider() {
		if (!this.#inView || document.hidden || link.state !== 'up' || this.isPaused()) {
			this.#following?.abort();
			this.#following = undefined;
		} else if (!this.#following) {
			this.#following = new AbortController();
			const { signal } = this.#following;
			this.follow(signal).catch((error) => signal.aborted || link.state !== 'up' || this.showError(error));
		}
	}

	/** Shows the output until the signal is aborted. @param {AbortSignal} signal */
	async follow(signal) {
		signal.throwIfAborted();
	}

	/** @param {unknown} error */
	showError(error) {
		reportError(error);
	}
}
