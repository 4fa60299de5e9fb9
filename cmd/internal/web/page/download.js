// Saves all of a run's output as a file.

import { h } from './dom.js';
import { call } from './link.js';

/** @param {string} id @param {'text' | 'asciicast'} format */
export async function download(id, format) {
	const parts = [];
	for (let offset = 0; ; ) {
		const page = await call('history.read', { run_id: id, offset, format });
		const gap = page.dropped > 0 && format === 'text' ? `\n[${page.dropped} bytes were not kept]\n` : '';
		parts.push(new Blob([gap, page.data])); // A browser can move a Blob to disk, unlike a string.
		if (page.eof || page.next_offset === offset) {
			break;
		}
		offset = page.next_offset;
	}
	const href = URL.createObjectURL(new Blob(parts, { type: 'application/octet-stream' }));
	h('a', { href, download: `${id}.${format === 'text' ? 'txt' : 'cast'}` }).click();
	setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
