// Views describe all of themselves each time, and patch changes only what differs. So focus, selections and
// half-typed answers outlive a redraw. Text only ever becomes text nodes and attributes, and never markup.

import { printable } from './format.js';

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {{[Name in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[Name]) => unknown}} Handlers */
/** @typedef {Record<string, string | number | boolean | undefined | Handlers> & {on?: Handlers}} Attributes */

/** @type {WeakMap<Node, Handlers>} */
const handlers = new WeakMap();

/**
 * Makes an element. The attribute `key` tells it from its siblings, and `on` has its event handlers.
 * @param {string} tag its name, and then its classes, as in div.card.wide
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function h(tag, { on, ...attributes } = {}, ...children) {
	const [name, ...classes] = tag.split('.');
	const element = document.createElement(name);
	element.classList.add(...classes);
	for (const [attribute, value] of Object.entries(attributes)) {
		if (value !== undefined && value !== false) {
			element.setAttribute(attribute, value === true ? '' : String(value));
		}
	}
	listen(element, on);
	element.append(...nodesOf(children));
	return element;
}

/** @param {Element} element @param {Handlers} on */
function listen(element, on = {}) {
	handlers.set(element, on);
	for (const name of Object.keys(on)) {
		element.addEventListener(name, dispatch);
	}
}

/** @this {Element} @param {Event} event */
function dispatch(event) {
	const on = /** @type {Record<string, ((event: Event) => unknown) | undefined>} */ (handlers.get(this));
	on[event.type]?.(event);
}

/** @param {Child} child @returns {Node[]} */
function nodesOf(child) {
	if (Array.isArray(child)) {
		return child.flatMap(nodesOf);
	}
	if (child instanceof Node) {
		return [child];
	}
	return child || child === 0 ? [document.createTextNode(printable(String(child)))] : [];
}

/** @param {Node} node */
const identity = (node) =>
	node instanceof Element ? `${node.nodeName}.${node.classList[0]} ${node.getAttribute('key')}` : '';

/**
 * Makes a parent's children like the wanted ones.
 * @param {Element} parent
 * @param {Child} wanted
 */
export function patch(parent, wanted) {
	const unused = Map.groupBy(parent.childNodes, identity);
	const nodes = nodesOf(wanted).map((node) => update(unused.get(identity(node))?.shift(), node));
	// The others go first, so that no node has to be moved past them: a move takes its focus away.
	for (const node of [...unused.values()].flat()) {
		node.remove();
	}
	let next = parent.firstChild;
	for (const node of nodes) {
		if (node === next) {
			next = next.nextSibling;
		} else {
			parent.insertBefore(node, next);
		}
	}
}

/** @param {Node | undefined} old @param {Node} node */
function update(old, node) {
	if (old instanceof Element && node instanceof Element) {
		for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
			const value = node.getAttribute(name);
			if (value === null) {
				old.removeAttribute(name);
			} else if (value !== old.getAttribute(name)) {
				old.setAttribute(name, value);
			}
		}
		listen(old, handlers.get(node));
		if (!customElements.get(old.localName)) { // A custom element draws its own children.
			patch(old, [...node.childNodes]);
		}
	} else if (old && old.nodeValue !== node.nodeValue) {
		old.nodeValue = node.nodeValue;
	}
	return old ?? node;
}

/** @param {Element} element */
export function hasSelection(element) {
	const selection = getSelection();
	return selection !== null && !selection.isCollapsed && element.contains(selection.anchorNode);
}
