// Turns the rows of a frame into elements.

/** @import { Piece } from './types.js' */

/** Returns a true colour, or one of xterm's 256. @param {number | string} color */
function css(color) {
	if (typeof color === 'string') {
		return color;
	}
	if (color < 16) {
		return `var(--ansi-${color})`;
	}
	const levels = [36, 6, 1].map((step) => Math.floor((color - 16) / step) % 6);
	return `rgb(${levels.map((level) => (color >= 232 ? 8 + 10 * (color - 232) : level && 55 + 40 * level)).join(' ')})`;
}

/** @param {Piece} piece */
function paintPiece({ text, cells, fg, bg, attributes = '' }) {
	if (!cells && !attributes && fg === undefined && bg === undefined) {
		return text;
	}
	const span = Object.assign(document.createElement('span'), { textContent: text, className: attributes });
	if (cells) {
		span.classList.add(`cells-${cells}`);
	}
	if (fg !== undefined) {
		span.style.setProperty('--fg', css(fg));
	}
	if (bg !== undefined) {
		span.style.setProperty('--bg', css(bg));
	}
	return span;
}

/** What each row's element shows, as JSON. @type {WeakMap<Element, string>} */
const painted = new WeakMap();

/** Paints only the rows that have changed. @param {Element} parent @param {Piece[][]} rows */
export function paintRows(parent, rows) {
	const elements = [...parent.children];
	elements.splice(rows.length).forEach((element) => element.remove());
	rows.forEach((pieces, y) => {
		const element = elements[y] ?? parent.appendChild(document.createElement('div'));
		const content = JSON.stringify(pieces);
		if (painted.get(element) !== content) {
			painted.set(element, content);
			// The break makes an empty row a line of the text that is copied.
			element.replaceChildren(...pieces.map(paintPiece), document.createElement('br'));
		}
	});
}
